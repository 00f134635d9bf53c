#pragma once

#include <string>

#include "report/report.h"

namespace cct {

// The operators that a tensor subclass lacks, with those that most others need first. Empty if
// there are none, and otherwise ends in a newline.
std::string format_unsupported(const Report& report);

}  // namespace cct
