#pragma once

#include <span>
#include <string>

#include "report/text.h"

namespace cct {

// Operators against checks. Of many operators it lists those that fail and counts the rest, unless
// `every_row`. Ends in a newline.
std::string format_table(std::span<const Result> results, bool every_row, TextStyle style = {});

}  // namespace cct
