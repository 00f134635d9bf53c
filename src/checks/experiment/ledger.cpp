#include "checks/experiment/ledger.h"

#include <absl/strings/str_join.h>

#include "base/text.h"

namespace cct {

void Ledger::add(Finding finding) {
  const auto is_same = [&](const Finding& known) {
    return known.rule == finding.rule && known.at == finding.at && known.phase == finding.phase &&
           known.node == finding.node;
  };
  if (std::ranges::none_of(findings_, is_same)) findings_.push_back(std::move(finding));
}

void Ledger::doubt(std::string why) {
  if (doubt_.empty()) doubt_ = std::move(why);
}

void Ledger::leave_out(std::string why) {
  if (!contains(left_out_, why)) left_out_.push_back(std::move(why));
}

Result Ledger::result() && {
  Result result{.permutations = runs_, .findings = std::move(findings_)};
  if (!result.findings.empty()) {
    result.verdict = Verdict::Violation;
  } else if (!doubt_.empty()) {
    result.verdict = Verdict::Inconclusive;
    result.reason = std::move(doubt_);
  } else {
    result.verdict = runs_ == 0 ? Verdict::NotApplicable : Verdict::Pass;
    result.reason = absl::StrJoin(left_out_, "; ");
  }
  return result;
}

}  // namespace cct
