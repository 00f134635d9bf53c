#pragma once

#include <cct/check.h>
#include <cct/registry.h>

#include <string>
#include <vector>

namespace cct {

// Gives `op` the verdict `unchecked` if the check applies to it and none of its raw `results` under
// that check concludes anything. `entry` may be null.
void add_if_unchecked(const std::string& op, const OpInfo* entry, const Check& check,
                      const Options& options, std::vector<Result>& results);

}  // namespace cct
