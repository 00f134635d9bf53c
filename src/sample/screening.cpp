#include "sample/screening.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "core/absence.h"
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

  // The arguments that require grad.
  std::set<size_t> variables() const {
    std::set<size_t> arguments;
    for (const Slot& slot : inputs_.slots()) {
      if (slot.tensor.requires_grad()) arguments.insert(slot.argument);
    }
    return arguments;
  }

  // Calls it with these arguments alone requiring grad. Nothing if it declares that they may not.
  std::optional<Fitness> fitness_by(const std::set<size_t>& arguments) {
    Tensors tensors = inputs_.copies();
    inputs_.require_grad(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!arguments.contains(inputs_.slots()[i].argument)) tensors[i] = tensors[i].detach();
    }
    try {
      const bool is_differentiable = std::ranges::any_of(
          outputs(tensors), [](const at::Tensor& t) { return t.defined() && t.requires_grad(); });
      return is_differentiable ? Fitness::Differentiable : Fitness::NoDerivative;
    } catch (const std::exception& error) {
      if (forward_declares_no_derivative(error)) return std::nullopt;
      return Fitness::Differentiable;  // It is meant to be, and the checks will say that it throws.
    }
  }

 private:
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
};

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
  const std::set<size_t> variables = runs.variables();
  if (variables.empty()) return {.fitness = Fitness::NothingRequiresGrad};
  if (const std::optional<Fitness> fitness = runs.fitness_by(variables))
    return {.fitness = *fitness};
  Screening screening{.fitness = Fitness::NoDerivative};
  for (const size_t argument : variables) {
    const std::optional<Fitness> alone = runs.fitness_by({argument});
    if (!alone) screening.constants.insert(argument);
    screening.fitness = std::max(screening.fitness, alone.value_or(Fitness::NoDerivative));
  }
  if (screening.constants == variables) screening.constants.clear();
  return screening;
}

}  // namespace cct
