#pragma once

#include "parity/harness.h"

namespace cct {

struct SecondSize {
  std::unique_ptr<Harness> harness{};
  Observation expected{};
};

// The harness's sample at other sizes, if eager takes them and traces to the same graph. C++ code
// reads sizes as plain integers, so what it computes from them is baked into a trace, through no
// fault of the compiler's.
std::optional<SecondSize> find_second_size(Harness& first);

// "x [3, 4] and y [4]".
std::string describe_sizes(const Harness& harness);

}  // namespace cct
