#pragma once

#include <cct/result.h>

#include "checks/gradcheck/derivative.h"

namespace cct {

enum class JacobianMode : uint8_t {
  Projected,  // Entries are compared only where a projection on random vectors disagrees.
  Whole,
};

// Holds a formula to finite differences of its function.
Result examine(Derivative& function, JacobianMode mode, uint64_t seed);

}  // namespace cct
