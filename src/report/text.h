#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

namespace cct {

inline constexpr std::string_view kInterrupted =
    "Incomplete: the run was interrupted before every check had finished.";

struct TextStyle {
  bool color = false;
};

// A heading and its details for each finding, or one line if there is none. No final newline.
std::string format_result(const Result& result, TextStyle style = {});

// The lines under a finding's heading, not indented. No final newline.
std::string format_finding(const Result& result, const Finding& finding, TextStyle style = {});

// "Fails when x is wrapped and grad_output is plain (1 of 4 permutations)."
// Empty for a check that permutes nothing.
std::string describe_condition(const Result& result, const Finding& finding);

}  // namespace cct
