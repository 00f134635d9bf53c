#pragma once

#include "checks/gradcheck/evidence.h"

namespace cct {

inline constexpr const char* kPrecisionMismatch = "precision_mismatch";

// Each dtype may have a kernel of its own, and a wider one speaks only for itself. This holds the
// baseline's steps, as far as `last`, to the same in that wider type. It is `inconclusive` where
// the two cannot be compared, as when they draw other random numbers. If that is because rounding
// is too loud, it still has a `resolution`.
Result compare_with_wider(Baseline& own, size_t last, c10::ScalarType wider,
                          std::optional<Evidence>& evidence);

}  // namespace cct
