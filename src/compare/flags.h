#pragma once

#include <cct/check.h>
#include <cct/compare.h>

namespace cct {

// The flags of every check that compares two sides.
std::vector<Check::Flag> comparison_flags();

// What those flags and `options.tolerance` ask for. Throws, naming the flag, if one is malformed.
Comparison comparison_from(const Options& options);

}  // namespace cct
