#pragma once

#include <cct/check.h>

#include "fuzz/program.h"

namespace cct::fuzz {

// `run_check` with the program's own seed. Findings that the program itself may be to blame for are
// left out, and the result is `inconclusive` if there are no others. torch.compile is also run on
// the inputs of `others`, which differ from the program in nothing else.
Result check_program(const Program& program, const Check& check, Options options,
                     const std::vector<Program>& others = {});

}  // namespace cct::fuzz
