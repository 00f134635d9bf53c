#pragma once

#include <span>
#include <string>

#include "report/causes.h"
#include "report/text.h"

namespace cct {

// The cause's example as `format_result` would show it alone, and how far the cause reaches.
// No final newline.
std::string format_cause(const Cause& cause, TextStyle style = {});

// A line that says how many failures the causes stand for. Empty for fewer than two.
std::string count_causes(std::span<const Result> results);

// Counts every verdict, and what did not run by its reason. Ends in a newline.
std::string format_summary(const Report& report, TextStyle style = {});

// The end of a run's output: the causes of `failures`, the table and the counts. If nothing
// failed, only the caveats and one line of counts, unless it is `verbose`.
std::string format_conclusion(const std::vector<Result>& failures, const Report& report,
                              bool verbose, TextStyle style = {});

}  // namespace cct
