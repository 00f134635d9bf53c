#pragma once

#include "checks/experiment/baseline.h"

namespace cct {

// The places of the forward's floating-point outputs that require no grad, although nothing
// declares that they have none: no Function marks them, and no operator returns them so.
std::vector<size_t> dropped_outputs(Baseline& plain);

}  // namespace cct
