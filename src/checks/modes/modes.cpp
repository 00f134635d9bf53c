// The check that makes the same call in the settings of training and serving.
#include "checks/modes/modes.h"

#include "checks/experiment/contract_check.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct::modes {
namespace {

class ModesCheck final : public ContractCheck {
 public:
  std::string name() const override { return std::string(kModesCheck); }

  std::vector<Rule> rules() const override {
    return {{kAutocastThrows, "A forward under autocast, or its backward outside, throws"},
            {kAutocastMismatch, "A result under autocast is off by more than its rounding"},
            {kOffloadMismatch, "A backward goes wrong once hooks have moved the saved tensors"},
            {kCheckpointMismatch, "A backward goes wrong under non-reentrant checkpointing"},
            {kUnsavedTensor, "A backward reads a tensor that was not saved, so misses a write"},
            {kGraphLeak, "The graph of a call is never freed"},
            {kInferenceMismatch, "A call under no_grad or inference_mode differs or throws"},
            {kSpoilsTraining, "A first call under no_grad or inference_mode spoils training"},
            {kResultDrifts, "The same call gives another result the next time"},
            {kResultOverwritten, "A later call overwrites the result of an earlier one"},
            {kSharedContext, "A backward uses what a later forward has left"},
            {kStaleCache, "A call misses that its input was overwritten since the last one"},
            {kThreadMismatch, "Several threads give another result than one"},
            {kDefaultDtype, "A result depends on the default dtype"},
            {kDefaultDevice, "A tensor is made on the default device, and not on the inputs'"}};
  }

 private:
  std::optional<Finding> judge_first_call(const Subject& subject,
                                          const Sample& sample) const override {
    return is_users(subject.name()) ? judge_very_first_call(subject, sample) : std::nullopt;
  }

  void judge(PlainRuns& plain, const Options& options, Ledger& ledger) const override {
    Calls calls(plain.longest(), options, ledger);
    if (!judge_repetition(calls)) return;
    judge_sequences(calls);
    if (calls.is_users() && ledger.findings().empty()) {
      Calls served(plain.forward(), options, ledger, Calls::Role::Serving);
      if (!calls.has_succession()) served.forgo_succession();
      // `judge_inference` reports a difference in one call.
      if (!served.fault_in("in one call", [&] { return served.run(); })) judge_sequences(served);
    }
    judge_inference(calls);
    judge_saved_tensors(calls);
    judge_leak(calls);
    judge_autocast(calls);
    judge_threads(calls);
    judge_defaults(calls);
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<ModesCheck>());

}  // namespace
}  // namespace cct::modes
