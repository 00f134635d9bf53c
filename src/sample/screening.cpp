#include "sample/screening.h"

#include <ATen/ATen.h>
#include <absl/cleanup/cleanup.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "core/random.h"
#include "core/slots.h"
#include "core/text.h"

namespace cct {
namespace {

// Wrong guesses draw deprecation and resizing warnings that say nothing of the user's code.
class IgnoreWarnings : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

at::Tensor dense(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return tensor.dequantize();
  return tensor.layout() == at::kStrided ? tensor.detach() : tensor.detach().to_dense();
}

bool has_nan(const at::Tensor& tensor) {
  return tensor.defined() && dense(tensor).isnan().any().item<bool>();
}

bool are_alike(const at::Tensor& a, const at::Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  return a.sizes() == b.sizes() && dense(a).isclose(dense(b), 1e-4, 1e-5).all().item<bool>();
}

// A kernel that trusts its arguments' sizes reads past a tensor that is too small for it. With NaN
// there (or ones, in an integer tensor) that shows in the results.
Tensors with_poisoned_ends(Tensors tensors) {
  constexpr int64_t kPoisonedElements = 1024;
  for (at::Tensor& tensor : tensors) {
    const bool holds_nan = tensor.is_floating_point() || tensor.is_complex();
    const at::Tensor memory =
        at::full({tensor.numel() + kPoisonedElements}, holds_nan ? NAN : 1, tensor.options());
    tensor = memory.as_strided(tensor.sizes(), tensor.strides()).copy_(tensor).tensor_data();
  }
  return tensors;
}

class PlainRuns {
 public:
  PlainRuns(const Subject& subject, const Sample& sample)
      : subject_(&subject),
        instance_(subject.instantiate(at::kCPU, main_dtype(sample))),
        inputs_(subject, sample, {}) {}

  // Throws if the operator refuses the sample, or if its results are of no use to a check.
  void forward() {
    Tensors tensors = with_poisoned_ends(inputs_.copies());
    const Tensors first = outputs(tensors);
    TORCH_CHECK(std::ranges::none_of(first, has_nan), "the result has NaN in it");
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Slot& slot = inputs_.slots()[i];
      TORCH_CHECK(!subject_->schema()->arguments()[slot.argument].is_out() ||
                      tensors[i].sizes() == slot.tensor.sizes(),
                  "an out= argument is resized");
    }
    TORCH_CHECK(std::ranges::equal(first, outputs(inputs_.copies()), are_alike),
                "two runs give different results");
  }

  // False if no gradient reaches an input.
  bool backward(int order) {
    Tensors tensors = with_poisoned_ends(inputs_.copies());
    Tensors leaves = inputs_.require_grad(tensors);
    const bool is_first_order = order == 1;
    std::erase_if(leaves, [](const at::Tensor& leaf) { return !leaf.defined(); });
    if (leaves.empty()) return false;
    Tensors values = outputs(tensors);
    for (; order > 0; --order) {
      std::erase_if(values, [](const at::Tensor& t) { return !t.defined() || !t.requires_grad(); });
      if (values.empty()) return false;
      const bool again = order > 1;
      Tensors directions;
      for (const at::Tensor& value : values) {
        directions.push_back(random_.direction(value).requires_grad_(again));
        if (again) leaves.push_back(directions.back());
      }
      values = torch::autograd::grad(values, leaves, directions, again, again,
                                     /*allow_unused=*/true);
      TORCH_CHECK(std::ranges::none_of(values, has_nan), "a gradient has NaN in it");
      if (is_first_order) note_constants(values);
    }
    return true;
  }

  void forward_ad() {
    const auto level = static_cast<int64_t>(torch::autograd::forward_ad::enter_dual_level());
    const absl::Cleanup leave = [level] { torch::autograd::forward_ad::exit_dual_level(level); };
    Tensors tensors = inputs_.copies();
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!inputs_.slots()[i].tensor.requires_grad()) continue;
      tensors[i] = at::_make_dual(tensors[i], random_.direction(tensors[i]), level);
    }
    outputs(tensors);
  }

  const std::set<size_t>& constants() const { return constants_; }

 private:
  void note_constants(const Tensors& gradients) {
    std::set<size_t> reached;
    size_t next = 0;
    for (const Slot& slot : inputs_.slots()) {
      if (!slot.tensor.requires_grad()) continue;
      (gradients[next++].defined() ? reached : constants_).insert(slot.argument);
    }
    for (const size_t argument : reached) constants_.erase(argument);
  }

  // What the call returns, and what it writes.
  Tensors outputs(const Tensors& tensors) {
    const GeneratorScope same_draws(0);
    Tensors values;
    for (const NamedTensor& output : flatten_outputs(inputs_.call(*instance_, tensors))) {
      values.push_back(output.tensor);
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (inputs_.slots()[i].written) values.push_back(tensors[i]);
    }
    return values;
  }

  const Subject* subject_;
  std::unique_ptr<Instance> instance_;
  Inputs inputs_;
  Random random_{0};
  std::set<size_t> constants_;
};

// Runs one kind of derivative. That LibTorch has none is no complaint.
template <class Differentiate>
std::string complaint_about(std::string_view phase, const Differentiate& differentiate) {
  try {
    differentiate();
  } catch (const std::exception& error) {
    const Result result = plain_derivative_failed(phase, error);
    if (result.verdict != Verdict::NotApplicable) return result.reason;
  }
  return "";
}

}  // namespace

Screening screen_sample(const Subject& subject, const Sample& sample) {
  IgnoreWarnings ignore;
  const c10::WarningUtils::WarningHandlerGuard quiet(&ignore);
  PlainRuns runs(subject, sample);
  try {
    runs.forward();
  } catch (const std::exception& error) {
    return {.complaint = message_of(error)};
  }
  bool differentiable = false;
  std::string complaint = complaint_about("backward", [&] { differentiable = runs.backward(1); });
  if (complaint.empty() && differentiable) {
    complaint = complaint_about("double_backward", [&] { runs.backward(2); });
  }
  if (complaint.empty()) complaint = complaint_about("forward_ad", [&] { runs.forward_ad(); });
  if (!complaint.empty()) return {Fitness::BrokenDerivative, complaint};
  if (!differentiable) return {.fitness = Fitness::NoDerivative};
  return {.fitness = Fitness::Differentiable, .constants = runs.constants()};
}

}  // namespace cct
