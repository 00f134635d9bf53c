#pragma once

#include <cct/compiler.h>

#include "checks/reference/settings.h"

namespace cct {

// Holds what `compiler` makes of the subject to what the subject does in eager. Throws if eager
// does.
Result compare_compiled(const Subject& subject, const Sample& sample, const Compiler& compiler,
                        const ParitySettings& settings);

}  // namespace cct
