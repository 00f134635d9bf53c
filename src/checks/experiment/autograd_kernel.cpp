#include "checks/experiment/autograd_kernel.h"

#include <ATen/SequenceNumber.h>
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>

#include "base/python.h"
#include "base/torch_errors.h"
#include "checks/experiment/baseline.h"
#include "exec/derivatives.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "intercept/registration.h"
#include "subject/operators.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

bool has_autograd_kernel(const c10::OperatorHandle& op, std::span<const c10::IValue> arguments) {
  const auto has_one_for = [&](const at::Tensor& tensor) {
    return has_kernel(op, {c10::getAutogradKeyFromBackend(tensor.key_set().highestBackendKey())});
  };
  return has_kernel(op, {c10::DispatchKey::Autograd}) || decomposes(op) ||
         any_tensor(arguments, has_one_for);
}

// Whether autograd records a write to one of the arguments during the call.
bool records_a_write(const Stack& arguments, c10::function_ref<void()> call) {
  const uint64_t first_node = at::sequence_number::peek();
  call();
  return any_tensor(arguments, [&](const at::Tensor& tensor) {
    return tensor.grad_fn() && tensor.grad_fn()->sequence_nr() >= first_node;
  });
}

class Search final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const std::span<const c10::IValue> arguments = arguments_of(op, stack);
    if (!found.empty() || !is_users(op.operator_name().name) || !autograd_is_on() ||
        has_autograd_kernel(op, arguments) || !any_tensor(arguments, requires_grad)) {
      return proceed();
    }
    if (records_a_write({arguments.begin(), arguments.end()}, proceed) ||
        any_tensor(results_of(op, stack), requires_grad)) {
      found = name_of(op);
    }
  }

  std::string found;
};

}  // namespace

Finding no_autograd_kernel(std::string_view who, std::string phase) {
  return {.rule = std::string(rules::kNoAutogradKernel),
          .message = absl::StrCat(
              who,
              " has a backend kernel but no autograd kernel. What it returns or writes requires "
              "grad, but a gradient comes back only by accident, through the "
              "kernel's own calls, and never for a subclass."),
          .at = "autograd fallback",
          .phase = std::move(phase),
          .node = "WarnNotImplemented",
          .fix =
              "register a torch::autograd::Function for it on the Autograd key. A kernel that is "
              "made of differentiable operators belongs on CompositeImplicitAutograd instead. If "
              "it has no derivative, register torch::autograd::autogradNotImplementedFallback()."};
}

std::optional<Finding> find_missing_autograd_kernel(const Execution& like) try {
  if (!is_users(like.subject().name())) return std::nullopt;
  Search search;
  observe_forward(like.subject(), like.sample(), like.setup(), search);
  if (search.found.empty()) return std::nullopt;
  return no_autograd_kernel(search.found, "backward");
} catch (const std::exception&) {
  return std::nullopt;  // The checks of the backward say why it throws.
}

bool is_outside_autograd(const Subject& subject, const Sample& sample) try {
  const std::optional<c10::OperatorHandle> op = operator_of(subject);
  if (!op || !is_users(subject.name()) || !op->schema().returns().empty()) return false;
  Execution execution(subject, sample, {});
  Tensors tensors = execution.fresh_inputs();
  execution.require_grad(tensors);
  if (records_a_write(execution.inputs().arguments(tensors), [&] { execution.call(tensors); })) {
    return false;
  }
  // A custom_op gets an autograd kernel in any case, and may have no formula if it writes.
  if (!has_autograd_kernel(*op, sample.args) || has_python_kernel(subject.name(), "Autograd"))
    return true;
  // The fallback that declares that there is no derivative shows only by how it refuses a tangent.
  const Baseline dual(ExperimentKind::ForwardAd, subject, sample, {});
  return dual.failure() && says(dual.failure()->reason, TorchError::RefusesTangent);
} catch (const std::exception&) {
  return false;
}

}  // namespace cct
