#pragma once

#include "checks/gradcheck/derivative.h"
#include "checks/gradcheck/evidence.h"

namespace cct {

enum class JacobianMode : uint8_t {
  Projected,  // Entries are compared only where a projection on random vectors disagrees.
  Whole,
};

// Holds a formula to finite differences of its function. Gives `evidence` that of the first
// finding.
Result examine(Derivative& function, JacobianMode mode, uint64_t seed,
               std::optional<Evidence>& evidence);

}  // namespace cct
