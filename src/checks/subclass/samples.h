#pragma once

#include "subject/case.h"

namespace cct::subclass {

// How the reason of a result begins if `wrap` has taken none of its tensors.
inline constexpr std::string_view kNothingWrapped = "none of its tensors is wrapped";

// Whether the check runs this case of an entry whose first dtype is `usual`. A call into Python is
// slow, and most of the derived cases would only make the same calls of the class again.
bool is_worth_running(const Case& test_case, std::string_view check, c10::ScalarType usual);

// Of an entry's first sample, what kernels have no use for and classes get wrong. Each comes with
// words such as "in bfloat16". The operator may not take it.
std::vector<std::pair<std::string, Sample>> variations_of(const Subject& subject,
                                                          const Sample& sample);

}  // namespace cct::subclass
