#pragma once

#include <cct/compiler.h>

namespace cct {

std::vector<std::string> compiler_names();

}  // namespace cct
