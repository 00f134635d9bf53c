#pragma once

#include <cct/check.h>

#include "fuzz/program.h"

namespace cct::fuzz {

// `run_check` with the program's own seed. Findings that the program itself may be to blame for are
// left out, and the result is `inconclusive` if there are no others.
Result check_program(const Program& program, const Check& check, Options options);

}  // namespace cct::fuzz
