#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/ledger.h"

namespace cct {

inline constexpr const char* kUndefinedGradient = "undefined_gradient";
inline constexpr const char* kGradientSubset = "gradient_subset";
inline constexpr const char* kGradientDtype = "gradient_dtype";
inline constexpr const char* kSecondBackward = "second_backward";

// Calls the backward in the other ways that programs do, and holds each to the baseline's run.
void examine_uses(Baseline& reverse, const Options& options, Ledger& ledger);

}  // namespace cct
