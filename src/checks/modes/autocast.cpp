// The forward inside autocast and the backward outside it, as mixed-precision training has them.
#include "exec/autocast.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/dtypes.h"
#include "base/torch_errors.h"
#include "checks/modes/modes.h"
#include "subject/advice.h"

namespace cct::modes {
namespace {

bool is_single(const Slot& slot) { return slot.tensor.scalar_type() == at::kFloat; }

// Any result may have been through the narrow type, whatever its own.
std::optional<Fault> beyond_rounding(Calls& calls, const Results& results, c10::ScalarType narrow) {
  Baseline& plain = calls.plain();
  Judge judge({.dtype = false}, plain.reruns());
  for (size_t step = 0; step < results.size(); ++step) {
    const Tensors& wanted = plain.results(step);
    for (size_t i = 0; i < std::min(wanted.size(), results[step].size()); ++i) {
      at::Tensor found = results[step][i];
      if (!is_dense(wanted[i]) || !has_changed(found, wanted[i])) continue;
      if (!wanted[i].is_floating_point()) {
        calls.ledger().leave_out(
            "under autocast, rounding decides its integers or complex numbers");
        return std::nullopt;
      }
      found = found.defined() ? found.detach().to(narrow) : at::zeros_like(wanted[i], narrow);
      const std::optional<Difference> difference =
          judge.difference(std::to_string(i), found, wanted[i], step);
      if (!difference) continue;
      const std::string name = plain.experiment().names(step)[i];
      if (difference->doubt.empty()) {
        return Fault{absl::StrCat(name, " ", difference->description), name,
                     plain.steps()[step].phase};
      }
      calls.ledger().leave_out("under autocast, rounding hides whether its values are right");
    }
  }
  return std::nullopt;
}

}  // namespace

void judge_autocast(Calls& calls) {
  const c10::DeviceType device = calls.execution().device().type();
  const std::optional<c10::ScalarType> narrow = usual_autocast_on(device);
  // Whoever works in another dtype has no use for autocast, though the search tries float32 too.
  const Sample& sample = calls.plain().sample();
  if (!narrow || autocast_on(device) || sample.autocast ||
      std::ranges::none_of(calls.slots(), is_single) ||
      (sample.origin != nullptr && main_dtype(*sample.origin) != at::kFloat))
    return;

  Results results;
  const auto run = [&] {
    results = calls.finish(calls.forward(calls.fresh_inputs(), [&](Tensors inputs) {
      const AutocastScope scope(device, narrow);
      return calls.execution().call(std::move(inputs));
    }));
  };
  const std::string setting =
      absl::StrCat("with the forward under autocast to ", dtype_name(*narrow));
  if (const std::optional<Fault> thrown = calls.exception_in(setting, run)) {
    const bool is_forward = thrown->phase == "forward";
    if (thrown->is_refusal() || says(thrown->what, TorchError::NoKernel) ||
        (is_forward && says(thrown->what, TorchError::NoKernelForDtype)))
      return calls.ledger().leave_out(absl::StrCat(setting, ", ", thrown->what));
    return calls.report(
        kAutocastThrows, *thrown,
        is_forward ? advice("autocast_throws/forward") : advice("autocast_throws/backward"));
  }
  // What PyTorch's operators make of the narrow type is what the user has asked for.
  if (calls.plain().drew_random_numbers() || !calls.has_kernel()) return;
  if (const std::optional<Fault> fault = beyond_rounding(calls, results, *narrow))
    calls.report(kAutocastMismatch, *fault, advice("autocast_mismatch"));
}

}  // namespace cct::modes
