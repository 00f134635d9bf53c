#pragma once

#include <c10/util/FunctionRef.h>
#include <cct/check.h>

#include "exec/execution.h"

namespace cct {

inline constexpr const char* kOutOfBounds = "out_of_bounds";

// Runs the forward and the backward under guards, and reports the first access outside a tensor.
// See Note [Guarded memory]. What the subject throws is for other runs to report.
std::optional<Result> overrun_result(const Subject& subject, const Sample& sample,
                                     const Execution::Setup& setup, bool explain);

}  // namespace cct
