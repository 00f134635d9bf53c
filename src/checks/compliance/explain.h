#pragma once

#include "checks/compliance/causes.h"

namespace cct {

// Adds the finding's notes and its fix, by running its simplest permutation again.
void explain(Finding& finding, const Causes& causes, Trial& trial, const Baseline& plain);

}  // namespace cct
