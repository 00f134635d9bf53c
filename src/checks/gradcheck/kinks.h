#pragma once

#include "checks/gradcheck/differences.h"

namespace cct {

// Takes out of the line the inputs at which the formula jumps, and then the outputs that jump
// themselves, so that the rest can be judged sharply. Returns those inputs.
std::vector<size_t> leave_out_kinks(Derivative& function, const FiniteDifferences& differences,
                                    Line& line);

// Ties stay ties while equal elements move together, so along these lines a kink between them is
// smooth. Zeros, which are at other kinks too, have a line of their own.
std::vector<Line> lines_along_ties(const Derivative& function, const Line& line);

}  // namespace cct
