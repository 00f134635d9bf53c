#pragma once

#include <cct/sample.h>

namespace cct {

// Ends the name of a case that is a smaller form of a real call, which its subject may refuse.
inline constexpr std::string_view kScaledDown = "+scaled";

int64_t count_elements(const Stack& args);

// The call with at most so many elements, if its tensors can be cut that far. Batches go first.
// Sizes that are equal stay so, and numbers and indices follow them.
Stack scaled_down(Stack args, int64_t elements);

}  // namespace cct
