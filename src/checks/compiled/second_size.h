#pragma once

#include "checks/reference/observation.h"

namespace cct {

struct SecondSize {
  std::unique_ptr<Execution> execution{};
  Observation expected{};
};

// The execution's sample at other sizes, if eager takes them and traces to the same graph. C++ code
// reads sizes as plain integers, so what it computes from them is baked into a trace, through no
// fault of the compiler's.
std::optional<SecondSize> find_second_size(Execution& first);

// The same for torch.compile. Of a subject in Python it asks only that eager takes the sizes.
std::optional<SecondSize> find_symbolic_size(Execution& first);

// "x [3, 4] and y [4]".
std::string describe_sizes(const Execution& execution);

}  // namespace cct
