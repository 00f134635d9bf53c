#pragma once

#include "exec/execution.h"

namespace cct {

// One of the calls that a compilation is put through.
struct Round {
  Sample sample{};
  std::string note{};  // For a finding that the earlier rounds did not show.
  bool is_resized = false;
};

// Those that follow the execution's own sample: the samples of `Revalued`. With `resize`, also a
// second size if the subject takes one, and then the first again, which may now meet what the
// second compiled.
std::vector<Round> later_rounds(Execution& execution, bool resize);

// The sample with other values in the same sizes and strides, for which nothing is compiled anew.
std::vector<Round> rounds_on_other_values(const Sample& sample, uint64_t seed);

}  // namespace cct
