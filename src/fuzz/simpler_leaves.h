#pragma once

#include "fuzz/program.h"

// The shrinker's candidates that leave the nodes alone, boldest first. Each is a strict step
// towards the simplest leaves, so taking one after another comes to an end.
namespace cct::fuzz {

// With fewer elements, or fewer dimensions.
std::vector<Program> smaller_leaves(const Program& program);

// With a plainer layout or plainer values, or with an input in place of a constant.
std::vector<Program> simpler_leaves(const Program& program);

}  // namespace cct::fuzz
