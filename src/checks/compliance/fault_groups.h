#pragma once

#include <cct/result.h>

#include "checks/compliance/permutation_runs.h"

namespace cct {

// Sorts the faults of many permutations by cause.
class FaultGroups {
 public:
  // `permutations` are those that are run, without the run under the mode. More may be added.
  FaultGroups(const std::vector<Step>& steps, const std::vector<Permutation>& permutations)
      : steps_(steps), permutations_(permutations) {}

  // `index` is the permutation's, or none for the run under the mode.
  void add(std::optional<size_t> index, const std::vector<Fault>& faults);

  // One finding for each cause, in the order in which they were met.
  std::vector<Finding> findings() const;

  // Whether a fault has that finding's cause.
  bool is_cause_of(const Fault& fault, const Finding& finding) const;

 private:
  struct Group {
    Finding finding;
    std::vector<size_t> failing;
  };

  Finding describe(const Fault& fault) const;
  Finding conclude(const Group& group) const;

  const std::vector<Step>& steps_;
  const std::vector<Permutation>& permutations_;
  std::vector<Group> groups_;
};

std::vector<std::string> slot_names(const std::vector<Step>& steps);

}  // namespace cct
