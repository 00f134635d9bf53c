// The check that makes the same call in the settings of training and serving.
#include "checks/modes/modes.h"

#include "checks/experiment/contract_check.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/rule_book.h"

namespace cct::modes {
namespace {

class ModesCheck final : public ContractCheck {
 public:
  std::string name() const override { return std::string(kModesCheck); }

  std::vector<Rule> rules() const override {
    return documented_rules({kAutocastThrows, kAutocastMismatch, kOffloadMismatch,
                             kCheckpointMismatch, kUnsavedTensor, kGraphLeak, kInferenceMismatch,
                             kSpoilsTraining, kResultDrifts, kResultOverwritten, kSharedContext,
                             kStaleCache, kThreadMismatch, kDefaultDtype, kDefaultDevice});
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
