#include "checks/compliance/explain.h"

#include <algorithm>

#include "checks/compliance/fixes.h"
#include "checks/compliance/history.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

bool needs_history(std::string_view rule) {
  return rule == rules::kInplaceIntoPlain || rule == rules::kOutIntoPlain ||
         rule == rules::kPlainFactory || rule == rules::kMetadata || rule == rules::kValueMismatch;
}

void add_history(Finding& finding, const FaultGroups& groups, PermutationRuns& runs,
                 const Baseline& plain) {
  const bool is_mismatch = finding.rule == rules::kValueMismatch;
  History history(/*keeps_values=*/is_mismatch);
  const std::vector<Fault> faults = runs.rerun(finding.examples.front(), history);
  const auto fault = std::ranges::find_if(
      faults, [&](const Fault& each) { return groups.is_cause_of(each, finding); });
  if (fault == faults.end()) return;
  finding.message = fault->violation.message;

  if (is_mismatch) {
    History plain_history(/*keeps_values=*/true);
    runs.rerun(Permutation(slot_names(plain.steps()).size(), kPlain), plain_history);
    if (std::optional<Note> parting = history.parting_from(plain_history)) {
      finding.frames = std::move(parting->frames);
      finding.notes.push_back({std::move(parting->text)});
    }
  } else if (finding.rule == rules::kMetadata) {
    finding.notes = history.around_drift();
    // The edit is no call, so the nearest place to show is the call before it.
    if (!finding.notes.empty()) finding.frames = std::exchange(finding.notes.front().frames, {});
  } else {
    finding.notes.push_back(history.origin_of(fault->violation.culprit));
  }
}

}  // namespace

void explain(Finding& finding, const FaultGroups& groups, PermutationRuns& runs,
             const Baseline& plain) {
  if (needs_history(finding.rule)) add_history(finding, groups, runs, plain);
  finding.fix = suggest_fix(finding);
}

}  // namespace cct
