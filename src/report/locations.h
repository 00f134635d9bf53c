#pragma once

#include <cct/result.h>

#include <string>

namespace cct {

// The file's path from the working directory if it lies under that, and otherwise as it is.
std::string relative_source_path(const std::string& file);

// Whether the frame has a source line, and not one of LibTorch's headers, which all operators
// share.
bool has_users_line(const Frame& frame);

// The innermost such frame, or null. One whose source could be read goes before one, such as the
// C library's, whose source could not.
const Frame* source_frame(const Finding& finding);

}  // namespace cct
