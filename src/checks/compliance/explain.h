#pragma once

#include "checks/compliance/fault_groups.h"

namespace cct {

// Adds the finding's notes and its fix, by running its simplest permutation again.
void explain(Finding& finding, const FaultGroups& groups, PermutationRuns& runs,
             const Baseline& plain);

}  // namespace cct
