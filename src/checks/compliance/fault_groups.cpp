#include "checks/compliance/fault_groups.h"

#include <algorithm>

#include "wrapper/rules.h"

namespace cct {
namespace {

constexpr size_t kMostExamples = 256;

bool same_cause(const Finding& a, const Finding& b) {
  // A mismatch gets its frames later, from the call at which the runs part.
  const bool same_place = a.rule == rules::kValueMismatch || a.frames.empty() || b.frames.empty() ||
                          a.frames.front() == b.frames.front();
  return std::tie(a.rule, a.at, a.phase, a.node) == std::tie(b.rule, b.at, b.phase, b.node) &&
         same_place;
}

}  // namespace

void FaultGroups::add(std::optional<size_t> index, const std::vector<Fault>& faults) {
  for (const Fault& fault : faults) {
    Finding finding = describe(fault);
    auto group = std::ranges::find_if(
        groups_, [&](const Group& known) { return same_cause(known.finding, finding); });
    if (group == groups_.end()) {
      group = groups_.insert(group, {std::move(finding), {}});
    }
    if (index) group->failing.push_back(*index);
  }
}

std::vector<Finding> FaultGroups::findings() const {
  std::vector<Finding> findings;
  findings.reserve(groups_.size());
  for (const Group& group : groups_) findings.push_back(conclude(group));
  return findings;
}

bool FaultGroups::is_cause_of(const Fault& fault, const Finding& finding) const {
  return same_cause(describe(fault), finding);
}

Finding FaultGroups::describe(const Fault& fault) const {
  const Violation& violation = fault.violation;
  return {.rule = std::string(violation.rule),
          .message = violation.message,
          .at = violation.at,
          .phase = steps_[fault.step].phase,
          .node = violation.node,
          .frames = resolve_stack(violation.stack)};
}

Finding FaultGroups::conclude(const Group& group) const {
  Finding finding = group.finding;
  std::vector<bool> failing(permutations_.size());
  for (const size_t i : group.failing) failing[i] = true;
  for (size_t i = 0; i < permutations_.size(); ++i) {
    if (failing[i]) finding.examples.push_back(permutations_[i]);
  }
  finding.failing = std::ssize(finding.examples);
  const std::vector<std::string> names = slot_names(steps_);
  if (finding.failing == 0) {
    finding.only_under_mode = true;
    finding.wrapped = names;
    finding.examples = {std::string(kModeRun)};
    return finding;
  }
  std::ranges::sort(finding.examples, is_simpler);
  finding.examples.resize(std::min(finding.examples.size(), kMostExamples));

  // One permutation alone says nothing of which slots matter.
  const std::string condition = permutations_.size() == 1
                                    ? permutations_.front()
                                    : smallest_condition(permutations_, failing);
  for (size_t slot = 0; slot < names.size(); ++slot) {
    if (condition[slot] == kWrapped) finding.wrapped.push_back(names[slot]);
    if (condition[slot] == kPlain) finding.plain.push_back(names[slot]);
  }
  return finding;
}

std::vector<std::string> slot_names(const std::vector<Step>& steps) {
  std::vector<std::string> names;
  for (const Step& step : steps) {
    for (const Slot& slot : step.slots) names.push_back(slot.name);
  }
  return names;
}

}  // namespace cct
