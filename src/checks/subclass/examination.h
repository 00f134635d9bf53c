#pragma once

#include "checks/subclass/mixes.h"

namespace cct::subclass {

// Runs every mix that `wrap` can make, and makes one result of them.
Result examine_mixes(const Subclass& kind, Baseline& plain, const Options& options,
                     Setting setting);

}  // namespace cct::subclass
