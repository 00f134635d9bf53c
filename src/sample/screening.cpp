#include "sample/screening.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "exec/absence.h"
#include "exec/derivatives.h"
#include "exec/device.h"
#include "exec/execution.h"
#include "exec/filled_memory.h"
#include "exec/quiet.h"

namespace cct {
namespace {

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
    const bool holds_nan = is_inexact(tensor);
    const at::Tensor memory =
        at::full({tensor.numel() + kPoisonedElements}, holds_nan ? NAN : 1, tensor.options());
    tensor = memory.as_strided(tensor.sizes(), tensor.strides()).copy_(tensor).tensor_data();
  }
  return tensors;
}

// What the call returns, and what it writes.
Tensors results_of(Execution& execution, const Tensors& tensors) {
  execution.rewind();
  const Effects effects = execution.call(tensors);
  Tensors results;
  for (const size_t i : execution.results_of(effects)) results.push_back(effects.tensors[i]);
  return results;
}

// Throws if the operator refuses the sample, or if its results are of no use to a check.
void try_forward(Execution& execution) {
  const Tensors tensors = with_poisoned_ends(execution.fresh_inputs());
  const Tensors first = results_of(execution, tensors);
  TORCH_CHECK(std::ranges::none_of(first, has_nan), "the result has NaN in it");
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Slot& slot = execution.slots()[i];
    TORCH_CHECK(!execution.subject().schema()->arguments()[slot.argument].is_out() ||
                    tensors[i].sizes() == slot.tensor.sizes(),
                "an out= argument is resized");
  }
  TORCH_CHECK(std::ranges::equal(first, results_of(execution, execution.fresh_inputs()), are_alike),
              "two runs give different results");
}

// Calls it with these arguments alone requiring grad. Nothing if it declares that they may not.
std::optional<Fitness> fitness_by(Execution& execution, const std::set<size_t>& arguments) {
  Tensors tensors = execution.fresh_inputs();
  execution.require_grad(tensors);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!arguments.contains(execution.slots()[i].argument)) tensors[i] = tensors[i].detach();
  }
  try {
    const bool has_derivative = std::ranges::any_of(results_of(execution, tensors), requires_grad);
    return has_derivative ? Fitness::Differentiable : Fitness::NoDerivative;
  } catch (const std::exception& error) {
    if (forward_declares_no_derivative(error)) return std::nullopt;
    return Fitness::Differentiable;  // It is meant to be, and the checks will say that it throws.
  }
}

}  // namespace

Screening screen_sample(const Subject& subject, const Sample& sample, const std::string& device) {
  const Quiet quiet;  // Wrong guesses draw warnings that say nothing of the user's code.
  // A result that is left unwritten is for `schema` to report, and no reason to drop the guess.
  const FilledMemory memory(FilledMemory::With::Zeros);
  std::optional<FilledDeviceMemory> device_memory;
  if (!device.empty()) device_memory.emplace();
  Execution execution(subject, sample_on(device, subject, sample), {});
  try {
    try_forward(execution);
  } catch (const std::exception& error) {
    return {.complaint = message_of(error)};
  }
  std::set<size_t> variables;
  for (const Slot& slot : execution.slots()) {
    if (slot.tensor.requires_grad()) variables.insert(slot.argument);
  }
  if (variables.empty()) return {.fitness = Fitness::NothingRequiresGrad};
  if (const std::optional<Fitness> fitness = fitness_by(execution, variables))
    return {.fitness = *fitness};
  Screening screening{.fitness = Fitness::NoDerivative};
  for (const size_t argument : variables) {
    const std::optional<Fitness> alone = fitness_by(execution, {argument});
    if (!alone) screening.constants.insert(argument);
    screening.fitness = std::max(screening.fitness, alone.value_or(Fitness::NoDerivative));
  }
  if (screening.constants == variables) screening.constants.clear();
  return screening;
}

}  // namespace cct
