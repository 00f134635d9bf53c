#pragma once

#include <cct/options.h>
#include <cct/result.h>

namespace cct {

// It bites in plain eager use.
inline constexpr std::string_view kWrong = "wrong";
// It works today, and breaks under a transform, a compiler or a subclass.
inline constexpr std::string_view kFragile = "fragile";

inline bool is_fragile(const Finding& finding) { return finding.severity == kFragile; }

// For a check whose evidence says more than the rule does.
void mark_fragile(Finding& finding, std::string_view breaks_under);

// Gives each finding that has no severity that of its rule.
void assign_severities(Result& result);

// Makes a failure an expected one, if its findings explain it and all of them are expected.
void expect_if_excused(Result& result);

// Under --fail-on wrong, marks the fragile findings as expected.
void apply_fail_on(const Options& options, Result& result);

}  // namespace cct
