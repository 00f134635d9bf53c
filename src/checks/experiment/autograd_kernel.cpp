#include "checks/experiment/autograd_kernel.h"

#include <ATen/SequenceNumber.h>
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>

#include "base/graph.h"
#include "base/python.h"
#include "base/torch_errors.h"
#include "checks/experiment/baseline.h"
#include "exec/derivatives.h"
#include "exec/observed.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "intercept/registration.h"
#include "subject/advice.h"
#include "subject/operators.h"
#include "subject/severity.h"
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

class Search final : public RunObserver {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const std::span<const c10::IValue> arguments = arguments_of(op, stack);
    if (!found.empty() || !is_users(op.operator_name().name) || !autograd_is_on() ||
        has_autograd_kernel(op, arguments) || !any_tensor(arguments, requires_grad)) {
      return proceed();
    }
    const Stack given(arguments.begin(), arguments.end());
    if (records_a_write(given, proceed) || any_tensor(results_of(op, stack), requires_grad)) {
      found = name_of(op);
      const auto is_cut_off = [](const at::Tensor& tensor) {
        return tensor.grad_fn() && is_autograd_fallback(*tensor.grad_fn());
      };
      loses_gradient =
          any_tensor(results_of(op, stack), is_cut_off) || any_tensor(given, is_cut_off);
    }
  }

  std::string found;
  bool loses_gradient = false;
};

}  // namespace

Finding no_autograd_kernel(std::string phase, std::string_view who) {
  return {.rule = std::string(rules::kNoAutogradKernel),
          .message = absl::StrCat(
              who,
              " has a backend kernel but no autograd kernel. What it returns or writes requires "
              "grad, but a gradient comes back at best by accident, through the kernel's own "
              "calls, and never for a subclass."),
          .at = "autograd fallback",
          .phase = std::move(phase),
          .node = "WarnNotImplemented",
          .fix = advice("no_autograd_kernel")};
}

std::optional<Finding> find_missing_autograd_kernel(const Execution& like) try {
  if (!is_users(like.subject().name())) return std::nullopt;
  Search search;
  observe_forward(like.subject(), like.sample(), like.setup(), search);
  if (search.found.empty()) return std::nullopt;
  Finding finding = no_autograd_kernel("backward", search.found);
  if (!search.loses_gradient) mark_fragile(finding, "torch.compile and tensor subclasses");
  return finding;
} catch (const std::exception&) {
  return std::nullopt;  // The checks of the backward say why it throws.
}

void name_missing_autograd_kernel(Result& result, const Subject& subject, const Sample& sample) {
  for (Finding& finding : result.findings) {
    if (finding.message != no_autograd_kernel(finding.phase).message) continue;
    Search search;
    const ObservedSubject observed(subject, search);
    const Baseline again(ExperimentKind::DoubleBackward, observed, sample, {});
    if (!search.found.empty()) finding.message = no_autograd_kernel("", search.found).message;
  }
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
