#include <ATen/ATen.h>
#include <cct/cct.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <limits>
#include <sstream>

#include "subject/slots.h"

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Square : torch::autograd::Function<Square> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    context->save_for_backward({x});
    return x * x;
  }
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    return {(gradients[0] * 2).mul_(context->get_saved_variables()[0])};
  }
};

void describe(const at::Tensor& tensor, const cct::Tensors& all, std::ostream& out) {
  out << tensor.options() << tensor.sizes();
  if (tensor.layout() == at::kStrided) {
    out << tensor.strides() << tensor.storage_offset() << tensor.is_conj() << tensor.is_neg();
    for (const at::Tensor& other : all) out << (other.has_storage() && other.is_alias_of(tensor));
  }
  const at::Tensor flat = tensor.detach().to_dense().flatten();
  for (int64_t i = 0; i < flat.numel(); ++i) out << ' ' << c10::IValue(flat[i].item());
  out << tensor.requires_grad();
}

// Always fails, with everything that it can see of the sample and the options as its message.
class Describe : public cct::Check {
  std::string name() const override { return "describe"; }

  std::vector<std::string> reproducer_lines(const cct::Options& /*options*/) const override {
    return {R"(std::cout << "The check's own line ran.\n";)"};
  }

  cct::Result run(const cct::Subject& subject, const cct::Sample& sample,
                  const cct::Options& options) const override {
    const cct::Inputs inputs(subject, sample, {});
    cct::Tensors tensors;
    for (const cct::Slot& slot : inputs.slots()) tensors.push_back(slot.tensor);
    std::ostringstream out;
    out << options.seed << ' ' << options.tolerance.value_or(cct::Tolerance()).rtol << ' '
        << at::IntArrayRef(sample.unused_outputs) << sample.nonsmooth;
    for (const at::Tensor& tensor : tensors) describe(tensor, tensors, out << " | ");
    const auto hide = [](const at::Tensor& /*tensor*/) { return at::Tensor(); };
    for (const c10::IValue& arg : cct::map_tensors(sample.args, hide)) {
      out << " | " << arg.tagKind() << ' ' << arg;
    }
    std::string message = out.str();
    std::erase(message, '\n');
    return {.verdict = cct::Verdict::Violation,
            .findings = {{.rule = "described", .message = message + "\\"}}};
  }
};

const bool kRegistered = cct::register_check(std::make_unique<Describe>());

void odd_sample(cct::SampleBuilder& s) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const at::Tensor base = s.constant({3, 4});
  const at::Tensor complex = at::complex(s.constant({2}), s.constant({2}));
  const cct::Tensors tensors = {
      base.t().requires_grad_(),
      base.slice(1, 1, 4, 2),
      s.constant({}).expand({2, 2}),
      s.constant({}),
      s.constant({0, 3}),
      complex.conj(),
      at::imag(complex.conj()),
      at::tensor({0.1, -0.0, kInf, -kInf, std::numeric_limits<double>::quiet_NaN(), 5e-324}),
      at::tensor(cct::Ints{std::numeric_limits<int64_t>::min(), 9007199254740993}),
      s.constant({2}).to(at::kBFloat16),
      s.mask({3}),
      s.constant({2, 2}).to_sparse(),
      s.constant({2, 2}).to_sparse_csr()};
  s.add("odd", tensors, cct::OptionalTensors{std::nullopt, base}, 2.5, "\"); // \\", cct::Ints{},
        cct::Doubles{1}, cct::Bools{true, false},
        cct::Scalars{1, 1.0, true, c10::complex<double>(0, -1)}, cct::kw("dtype", at::kHalf),
        cct::kw("layout", at::kSparseCsr), cct::kw("format", at::MemoryFormat::ChannelsLast),
        cct::kw("device", at::Device("cpu")))
      .unused_outputs({1})
      .nonsmooth("a kink");
}

void vector_sample(cct::SampleBuilder& s) { s.add("vector", s.tensor({3})); }

}  // namespace

TORCH_LIBRARY(planted, library) {
  library.def("square", [](const at::Tensor& x) { return Square::apply(x); });
  library.def(
      "everything(Tensor[] sample, Tensor?[] new, Tensor number, str text, int[] ints, float[] "
      "floats, bool[2] bools, Scalar[] scalars, *, ScalarType dtype, Layout? layout, MemoryFormat "
      "format, Device device, Tensor? absent=None) -> Tensor");
}

CCT_REGISTER(planted, registry) {
  registry.op("planted::square").samples(vector_sample).dtypes({at::kFloat});
  registry.op("planted::everything")
      .samples(odd_sample)
      .dtypes({at::kFloat})
      .tolerance({.rtol = 0.25});
  registry.function("planted_lambda", [](const at::Tensor& x) { return x * x.sum().item(); })
      .samples(vector_sample)
      .dtypes({at::kFloat});
}
