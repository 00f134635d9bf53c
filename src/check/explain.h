#pragma once

#include "check/causes.h"

namespace cct {

// Adds the finding's notes and its fix, by running its simplest permutation again.
void explain(Finding& finding, const Causes& causes, Trial& trial, const PlainRun& plain);

}  // namespace cct
