#pragma once

#include <cct/check.h>

#include <span>
#include <string_view>

// Which checks read which flags: those that they declare, and those that steer the wrapper, such as
// "strict" and "trace".
namespace cct {

bool is_compliance_check(std::string_view name);

// A user's check gets all of `Options`, so it may read any of the wrapper's flags.
bool reads_flag(const Check& check, std::string_view flag);

// `options` without what the check does not read.
Options options_for(const Check& check, Options options);

// Throws for a setting, or one of the wrapper's flags, that would have no effect on `checks`.
// `prefix` is what the front writes before a flag's name.
void refuse_idle_flags(const Options& options, std::span<const Check* const> checks,
                       std::string_view prefix);

}  // namespace cct
