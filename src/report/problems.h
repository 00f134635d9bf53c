#pragma once

#include <cct/result.h>

#include <string>
#include <vector>

namespace cct {

// One thing for a reader to act on: a finding, or a failure that no finding explains.
struct Problem {
  std::string rule{};  // The finding's, or else the verdict.
  std::string text{};
  const Finding* finding = nullptr;

  bool expected() const { return finding != nullptr && !finding->expected.empty(); }
};

// They point into `result`.
std::vector<Problem> problems_of(const Result& result);

}  // namespace cct
