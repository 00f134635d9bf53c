#pragma once

#include <cct/result.h>

#include <string>

namespace cct {

// How to mend a compliance finding, going by its rule, its operator and its frames.
std::string suggest_fix(const Finding& finding);

}  // namespace cct
