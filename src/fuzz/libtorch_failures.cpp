#include "fuzz/known_failures.h"

namespace cct::fuzz {

std::vector<ProgramFailure> libtorch_program_failures() { return {}; }

}  // namespace cct::fuzz
