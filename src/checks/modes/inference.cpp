// The forward under no_grad and inference_mode, and training after that.
#include <absl/strings/str_cat.h>
#include <c10/core/InferenceMode.h>

#include "base/torch_errors.h"
#include "checks/modes/modes.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "subject/advice.h"

namespace cct::modes {
namespace {

enum class Quietly : uint8_t { NoGrad, InferenceMode };

// The arguments are made in the mode too, as the results of earlier layers are.
Effects call_in_inference_mode(Execution& execution, Tensors inputs) {
  const c10::InferenceMode inference;
  const Tensors made_here = execution.fresh_inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (execution.slots()[i].argument < execution.sample().args.size()) inputs[i] = made_here[i];
  }
  return execution.call(std::move(inputs));
}

Tensors call_quietly(Calls& calls, Tensors inputs, Quietly mode) {
  const auto call = [&](Tensors prepared) {
    const c10::AutoGradMode no_grad(false);
    return mode == Quietly::NoGrad ? calls.execution().call(std::move(prepared))
                                   : call_in_inference_mode(calls.execution(), std::move(prepared));
  };
  Tensors results = calls.forward(std::move(inputs), call).effects.tensors;
  // No view of a sparse one can be taken outside the mode.
  for (at::Tensor& result : results) {
    if (result.defined() && result.is_inference() && result.layout() != at::kStrided)
      result = result.clone();
  }
  // A kernel may spare itself the outputs that only its backward needs.
  const Tensors& usual = calls.plain().results(0);
  for (size_t i = 1; i < std::min(results.size(), usual.size()); ++i) {
    if (!results[i].defined() || results[i].numel() == 0) results[i] = usual[i];
  }
  return results;
}

}  // namespace

void judge_inference(Calls& calls) {
  for (const Quietly mode : {Quietly::NoGrad, Quietly::InferenceMode}) {
    const char* name = mode == Quietly::NoGrad ? "no_grad" : "inference_mode";
    const std::optional<Fault> fault = calls.fault_in(absl::StrCat("under ", name), [&] {
      return Results{call_quietly(calls, calls.fresh_inputs(), mode)};
    });
    if (fault && says(fault->what, TorchError::NoVersionCounter))
      return calls.report(kInferenceMismatch, *fault, advice("inference_mismatch/version"));
    if (fault && (fault->is_refusal() || says(fault->what, TorchError::NothingRequiresGrad)))
      return calls.ledger().leave_out(absl::StrCat("under ", name, ", ", fault->what));
    if (fault) return calls.report(kInferenceMismatch, *fault, advice("inference_mismatch"));

    if (!calls.has_backward() || !calls.is_users()) continue;
    const auto then_train = [&] {
      const Tensors inputs = calls.fresh_inputs();
      call_quietly(calls, inputs, mode);
      return calls.finish(calls.forward(calls.next_inputs(inputs)));
    };
    if (const auto spoiled = calls.fault_in(absl::StrCat("after a first call under ", name),
                                            [&] { return calls.in_succession(then_train); }))
      return calls.report(kSpoilsTraining, *spoiled, advice("spoils_training"));
  }
}

std::optional<Finding> judge_very_first_call(const Subject& subject, const Sample& sample) {
  leave_breadcrumb("forward under inference_mode");
  Execution quiet(subject, sample, {});
  // Later runs report that.
  if (throw_in([&] { call_in_inference_mode(quiet, quiet.fresh_inputs()); })) return std::nullopt;

  const std::optional<Throw> thrown = throw_in([&] {
    leave_breadcrumb("forward after a first call under inference_mode");
    Execution execution(subject, requiring_grad(sample), {});
    execution.find_writes();
    Tensors inputs = execution.fresh_inputs();
    execution.require_grad(inputs);
    execution.call(std::move(inputs));
  });
  if (!thrown || !says(thrown->message, TorchError::InferenceTensor)) return std::nullopt;
  return located(
      {.rule = kSpoilsTraining,
       .message = "After a first call under inference_mode, the forward throws: " + thrown->message,
       .phase = "forward",
       .fix = advice("spoils_training")},
      thrown->site);
}

}  // namespace cct::modes
