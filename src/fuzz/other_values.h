#pragma once

#include "fuzz/program.h"

namespace cct::fuzz {

// The same program on other values of its floating-point inputs, wherever it stays valid.
std::vector<Program> with_other_values(const Program& program);

}  // namespace cct::fuzz
