#pragma once

#include "exec/execution.h"

namespace cct {

// How an output of a call on Meta tensors differs from that of the real call.
struct MetaDifference {
  size_t index = 0;  // In `Effects::tensors`.
  std::string name{};
  std::string text{};  // "has sizes [3] on Meta tensors, and [4] on real ones".
  std::string fix{};
};

// The first such difference of each tensor. Aliasing counts only `with_aliasing`.
std::vector<MetaDifference> find_meta_differences(const Execution& execution, const Effects& real,
                                                  const Effects& meta, bool with_aliasing);

// The first output of the call on Meta tensors that is on another device.
std::optional<MetaDifference> find_device_difference(const Execution& execution,
                                                     const Effects& meta);

}  // namespace cct
