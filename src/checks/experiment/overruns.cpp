#include "checks/experiment/overruns.h"

#include <absl/strings/str_cat.h>

#include "checks/experiment/forensics.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "exec/guarded_memory.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "intercept/registration.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct {
namespace {

// Some of the libraries under PyTorch's kernels read a few bytes too many by design.
class PytorchsReads final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (is_users(op.schema().name()) || decomposes(op)) return proceed();
    // A tensor that was made from a pointer may claim memory that is not its own.
    const bool is_vouched_for = !GuardedMemory::has_overread() &&
                                !any_tensor(arguments_of(op, stack), [](const at::Tensor& tensor) {
                                  return is_dense(tensor) && !tensor.storage().resizable();
                                });
    const Unobserved inside;
    proceed();
    if (is_vouched_for && GuardedMemory::has_overread()) GuardedMemory::forgive();
  }
};

std::string name_of_victim(const void* data, const NamedTensors& known) {
  for (const auto& [name, tensor] : known) {
    if (is_dense(tensor) && tensor.storage().data() == data)
      return c10::str(name, ", whose sizes are ", tensor.sizes());
  }
  return "a tensor that it has made";
}

std::optional<Finding> run_under_guards(Execution& execution, bool locates) {
  const c10::AutoGradMode grad_mode(true);
  const GuardedMemory memory({.is_tight = locates, .most_bytes = SIZE_MAX, .finds_stack = locates});
  PytorchsReads reads;
  NamedTensors known;
  std::string phase = "forward";
  throw_in([&] {
    const ObserverScope scope(reads);
    leave_breadcrumb(phase);
    // That call's overrun, if it has one, comes again on tensors that have names.
    if (std::ranges::any_of(execution.slots(), requires_grad, &Slot::tensor)) {
      execution.find_writes();
      if (GuardedMemory::overrun()) GuardedMemory::forgive();
    }
    Tensors tensors;
    GuardedMemory::place_tightly([&] { tensors = execution.fresh_inputs(); });
    for (size_t i = 0; i < tensors.size(); ++i)
      known.push_back({execution.slots()[i].name, tensors[i]});
    const Tensors leaves = execution.require_grad(tensors);
    const Effects effects = execution.call(tensors);
    std::ranges::copy(flatten_outputs(effects.returned), std::back_inserter(known));
    if (GuardedMemory::overrun()) return;
    leave_breadcrumb(phase = "backward");
    Tensors results;
    for (const size_t i : execution.results_of(effects)) results.push_back(effects.tensors[i]);
    Random random(execution.setup().seed);
    const auto cotangent = [&](size_t i) {
      GuardedMemory::place_tightly(
          [&] { known.push_back({"grad_output", random.direction(results[i])}); });
      return known.back().tensor;
    };
    execution.resume([&] {
      for (const at::Tensor& gradient : last_vjp(results, leaves, cotangent))
        known.push_back({"a gradient", gradient});
    });
  });
  const std::optional<GuardedMemory::Overrun> overrun = GuardedMemory::overrun();
  if (!overrun) return std::nullopt;
  return Finding{
      .rule = kOutOfBounds,
      .message = absl::StrCat("The ", phase, overrun->is_write ? " writes" : " reads",
                              " outside the memory of ", name_of_victim(overrun->data, known), "."),
      .phase = phase,
      .frames = resolve_stack(overrun->stack),
      .fix = advice("out_of_bounds")};
}

}  // namespace

std::optional<Result> overrun_result(const Subject& subject, const Sample& sample,
                                     const Execution::Setup& setup, bool explain) {
  const c10::Device device = main_device(sample);
  if (GuardedMemory::is_on() || device.is_meta() || device.is_lazy()) return std::nullopt;
  const auto run = [&](bool locates) {
    Execution execution(subject, sample, setup);
    return run_under_guards(execution, locates);
  };
  std::optional<Finding> found = run(/*locates=*/false);
  if (!found) return std::nullopt;
  // With no room left for alignment, the very access that is one too many meets a guard.
  if (const std::optional<Finding> located = explain ? run(/*locates=*/true) : std::nullopt)
    found->frames = located->frames;
  // The access itself may be memcpy's.
  if (found->frames.size() > 1 && found->frames.front().function.starts_with("(unnamed"))
    found->frames.erase(found->frames.begin());
  return Result{.verdict = Verdict::Violation, .findings = {*std::move(found)}};
}

}  // namespace cct
