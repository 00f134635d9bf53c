#pragma once

#include <cct/cct.h>

#include <initializer_list>
#include <string>

// LibTorch's faults under the checks of an operator's contract, by root cause. One cause often lies
// behind operators of several families, so these are not beside their entries.
namespace cct::opinfo {

/// Each of `entries` is the name of one, without "aten::".
inline void expect_of(Registry& registry, const ExpectedFailure& failure,
                      std::initializer_list<std::string> entries) {
  for (const std::string& entry : entries) {
    const bool is_operator = !entry.starts_with("nn.") && !entry.starts_with("linalg.") &&
                             !entry.starts_with("composition::");
    registry.expect(is_operator ? "aten::" + entry : entry, failure);
  }
}

}  // namespace cct::opinfo
