#pragma once

#include "run/target.h"

namespace cct {

// Gives each operator that awaits its samples, and has no kernel for the device, one result in
// place of its checks. That is a failure only if a pattern names it, or if no other target is left.
// An empty `device` is the CPU.
void skip_those_with_no_kernel(std::span<Target> targets, const std::vector<std::string>& patterns,
                               const std::string& device);

}  // namespace cct
