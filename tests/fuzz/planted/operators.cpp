// Operators with one fault each, their mended twins, and a user's check.
#include <ATen/ATen.h>
#include <cct/cct.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <chrono>
#include <cstdlib>
#include <thread>

namespace planted {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

Tensor shift(const Tensor& x) { return x + x.detach().sum().item(); }
Tensor shift_mended(const Tensor& x) { return x + x.detach().sum(); }

// Its backward is wrong only for an expanded gradient, which it takes another operator to make.
template <bool kMended>
struct Twice : torch::autograd::Function<Twice<kMended>> {
  static Tensor forward(AutogradContext* /*context*/, const Tensor& x) { return x * 2; }
  static variable_list backward(AutogradContext* /*context*/, variable_list gradients) {
    const Tensor& gradient = gradients[0];
    const bool is_expanded = gradient.numel() > 1 && gradient.stride(-1) == 0;
    if (!kMended && is_expanded)
      return {at::zeros(gradient.sizes(), gradient.options()).add_(gradient, 2)};
    return {gradient * 2};
  }
};

template <bool kMended>
Tensor twice(const Tensor& x) {
  return Twice<kMended>::apply(x);
}

// Under forward AD, LibTorch has a known fault at the same call.
Tensor buffered(const Tensor& x) { return at::zeros(x.sizes(), x.options()).copy_(x); }

// Sound, though its write meets that fault.
Tensor exponential(const Tensor& x) { return (x * 0.5).exp_(); }

Tensor aborts(const Tensor& x) {
  if (x.numel() >= 3) std::abort();
  return x + 1;
}

Tensor hangs(const Tensor& x) {
  if (x.numel() >= 1) std::this_thread::sleep_for(std::chrono::hours(1));
  return x + 1;
}

// Objects to an output with an element above 2.
class SmallOutputs : public cct::Check {
 public:
  std::string name() const override { return "small_outputs"; }

  cct::Result run(const cct::Subject& subject, const cct::Sample& sample,
                  const cct::Options& /*options*/) const override {
    for (const c10::IValue& output :
         subject.instantiate(at::kCPU, at::kFloat)->call(sample.args, {})) {
      if (output.toTensor().gt(2).any().item<bool>()) {
        return {.verdict = cct::Verdict::Violation, .findings = {{.rule = "too_large"}}};
      }
    }
    return {};
  }

  std::vector<std::string> reproducer_lines(const cct::Options& options) const override {
    std::vector<std::string> lines = Check::reproducer_lines(options);
    lines.emplace_back("// A line from small_outputs.");
    return lines;
  }
};

const bool registered = cct::register_check(std::make_unique<SmallOutputs>());

}  // namespace

TORCH_LIBRARY(planted, library) {
  library.def("shift(Tensor x) -> Tensor", shift);
  library.def("shift_mended(Tensor x) -> Tensor", shift_mended);
  library.def("twice(Tensor x) -> Tensor", twice<false>);
  library.def("twice_mended(Tensor x) -> Tensor", twice<true>);
  library.def("buffered(Tensor x) -> Tensor", buffered);
  library.def("exponential(Tensor x) -> Tensor", exponential);
  library.def("peak(Tensor x) -> Tensor",
              [](const Tensor& x) { return x + x.detach().sum().abs().item(); });
  library.def("aborts(Tensor x) -> Tensor", aborts);
  library.def("hangs(Tensor x) -> Tensor", hangs);
}

// The other operators have no entry, so that their samples are guessed.
CCT_REGISTER(planted, registry) {
  for (const char* name : {"planted::aborts", "planted::hangs"}) {
    registry.op(name).real_only().samples(
        [](cct::SampleBuilder& s) { s.add("vector", s.tensor({4})); });
  }
}

}  // namespace planted
