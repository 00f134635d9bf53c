#pragma once

#include <cct/result.h>

#include <span>

#include "checks/gradcheck/differences.h"

namespace cct {

inline constexpr std::string_view kGradientMismatch = "gradient_mismatch";

// The finding for the `wrong` entries of one input, out of so many that were `compared`.
Finding diagnose(Derivative& function, FiniteDifferences& differences,
                 const Derivative::Part& input, std::span<const JacobianEntry> wrong,
                 size_t compared);

}  // namespace cct
