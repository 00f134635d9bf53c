#pragma once

#include "checks/experiment/ledger.h"
#include "checks/gradcheck/derivative.h"

namespace cct {

inline constexpr const char* kTangentMismatch = "tangent_mismatch";

// Holds forward AD to finite differences, with a tangent on one input at a time. The function's
// backward must have been found right. A subject with no forward AD is left alone.
void examine_tangents(Derivative& function, uint64_t seed, Ledger& ledger);

}  // namespace cct
