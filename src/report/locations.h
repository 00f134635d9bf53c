#pragma once

#include <cct/result.h>

#include <string>

namespace cct {

// The file's path from the working directory if it lies under that, and otherwise as it is.
std::string relative_source_path(const std::string& file);

// The innermost frame that has a file and a line, or null.
const Frame* source_frame(const Finding& finding);

}  // namespace cct
