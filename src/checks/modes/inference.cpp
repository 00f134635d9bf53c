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
  const Effects effects = calls.forward(std::move(inputs), call).effects;
  // A subject may spare itself the outputs that only training needs.
  const Tensors& usual = calls.plain().results(0);
  Tensors results = effects.tensors;
  for (size_t i = 1; i + calls.slots().size() < usual.size() && effects.output_count > 0; ++i) {
    const bool is_past_outputs = i + calls.slots().size() >= results.size();
    if (results.size() < usual.size() &&
        (is_past_outputs || !is_dense(results[i]) || results[i].sizes() != usual[i].sizes())) {
      results.insert(results.begin() + static_cast<int64_t>(i), usual[i]);
    } else if (!results[i].defined() || results[i].numel() == 0) {
      results[i] = usual[i];
    }
  }
  // No view of a sparse one can be taken outside the mode.
  for (at::Tensor& result : results) {
    if (result.defined() && result.is_inference() && result.layout() != at::kStrided)
      result = result.clone();
  }
  return results;
}

// An argument that the plain call leaves as it is, and that this one does not.
std::optional<Fault> extra_write(Calls& calls, const Tensors& results) {
  const Tensors& usual = calls.plain().results(0);
  for (size_t i = 0; i < calls.slots().size() && results.size() == usual.size(); ++i) {
    const Slot& slot = calls.slots()[i];
    const size_t place = usual.size() - calls.slots().size() + i;
    if (calls.is_argument(i) && !slot.written && is_dense(slot.tensor) &&
        has_changed(results[place], slot.tensor) && !has_changed(usual[place], slot.tensor))
      return Fault{"it overwrites " + slot.name, slot.name, "forward"};
  }
  return std::nullopt;
}

std::optional<Fault> fault_of_training_after(Calls& calls, Quietly mode, std::string_view name) {
  const auto then_train = [&] {
    Results results;
    calls.execution().in_succession([&] {
      const Tensors inputs = calls.fresh_inputs();
      call_quietly(calls, inputs, mode);
      results = calls.finish(calls.forward(calls.next_inputs(inputs)));
    });
    return results;
  };
  const std::string setting = absl::StrCat("after a first call under ", name);
  if (calls.has_succession()) return calls.fault_in(setting, then_train);
  // Each call changes the module, so that only this exception says anything.
  const std::optional<Fault> thrown = calls.exception_in(setting, [&] { then_train(); });
  return thrown && says(thrown->what, TorchError::InferenceTensor) ? thrown : std::nullopt;
}

}  // namespace

void judge_inference(Calls& calls) {
  for (const Quietly mode : {Quietly::NoGrad, Quietly::InferenceMode}) {
    const char* name = mode == Quietly::NoGrad ? "no_grad" : "inference_mode";
    Tensors results;
    std::optional<Fault> fault = calls.fault_in(absl::StrCat("under ", name), [&] {
      return Results{results = call_quietly(calls, calls.fresh_inputs(), mode)};
    });
    if (!fault && calls.is_users()) fault = extra_write(calls, results);
    if (fault && says(fault->what, TorchError::NoVersionCounter))
      return calls.report(kInferenceMismatch, *fault, advice("inference_mismatch/version"));
    if (fault && (fault->is_refusal() || says(fault->what, TorchError::NothingRequiresGrad)))
      return calls.ledger().leave_out(absl::StrCat("under ", name, ", ", fault->what));
    if (fault) return calls.report(kInferenceMismatch, *fault, advice("inference_mismatch"));

    if (!calls.has_backward() || !calls.is_users()) continue;
    if (const std::optional<Fault> spoiled = fault_of_training_after(calls, mode, name))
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
