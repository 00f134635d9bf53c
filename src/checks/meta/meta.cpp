// The check that holds what an operator does on Meta tensors to what it does on real ones.
#include "checks/experiment/contract_check.h"
#include "checks/experiment/custom_calls.h"
#include "checks/experiment/other_strides.h"
#include "checks/meta/meta_call.h"
#include "subject/advice.h"
#include "subject/operators.h"
#include "subject/rule_book.h"

namespace cct::meta {
namespace {

// An operator that is wrong makes those that call it wrong, so the innermost go first. Returns
// whether there was any operator to judge.
bool judge_calls(Baseline& plain, const Given& given, bool with_subject, const Options& options,
                 Ledger& ledger) {
  const std::vector<CustomCall> calls = custom_calls_of(plain, given);
  for (const CustomCall& call : calls) {
    judge_custom_call(call, ledger,
                      [&] { judge_forward(*call.subject, call.sample, options, ledger); });
  }
  const auto is_forward = [](const Finding& finding) { return finding.phase == "forward"; };
  if (plain.subject().schema() == nullptr) return !calls.empty();
  if (with_subject && std::ranges::none_of(ledger.findings(), is_forward)) {
    judge_forward(plain.subject(), sample_of(plain, given), options, ledger);
  }
  return true;
}

// The strides and dtype of the inputs decide those of the outputs.
void judge_variations(Baseline& plain, const Options& options, Ledger& ledger) {
  for (size_t step = 0; step < plain.steps().size(); ++step) {
    for (const Given& given : with_other_strides(plain, step)) {
      if (!ledger.findings().empty()) return;
      judge_calls(plain, given, /*with_subject=*/step == 0, options, ledger);
    }
  }
  if (!ledger.findings().empty() || !is_users(plain.subject().name())) return;
  Baseline wide(plain.kind(), plain.subject(), plain.sample(),
                {.seed = options.seed, .widened = at::kDouble});
  if (!wide.failure()) judge_calls(wide, wide.given(), /*with_subject=*/true, options, ledger);
  for (Finding& finding : ledger.findings()) {
    finding.message =
        "With the inputs widened to float64, which cct also tries: " + finding.message;
    if (finding.rule == kThrows) finding.fix = advice("meta_throws/widened", "float64");
  }
}

class MetaCheck final : public ContractCheck {
 public:
  std::string name() const override { return "meta"; }

  std::vector<Rule> rules() const override {
    return documented_rules({kMissing, kMismatch, kThrows, kPinsSize});
  }

 private:
  void judge(PlainRuns& plain, const Options& options, Ledger& ledger) const override {
    if (plain.forward().sample().autocast) return ledger.leave_out("autocast casts no Meta tensor");
    Baseline& longest = plain.longest();
    if (judge_calls(longest, longest.given(), /*with_subject=*/true, options, ledger)) {
      judge_variations(longest, options, ledger);
    } else {
      ledger.leave_out("it calls no custom operator, so there is no fake kernel to check");
    }
    const Baseline* reverse = plain.reverse();
    if (reverse != nullptr && reverse->subject().schema() != nullptr && ledger.findings().empty()) {
      judge_backward(*reverse, options, ledger);
    }
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<MetaCheck>());

}  // namespace
}  // namespace cct::meta
