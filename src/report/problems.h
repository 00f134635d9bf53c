#pragma once

#include <cct/result.h>

#include <string>
#include <vector>

namespace cct {

// One thing for a reader to act on: a finding that was not expected, or a failure that no finding
// explains.
struct Problem {
  const Result* result = nullptr;
  const Finding* finding = nullptr;

  // The finding's, or else the verdict.
  std::string_view rule() const;

  // A failure that no finding explains may hide anything, so it is not.
  bool is_fragile() const;
};

// They point into `result`. None unless it is a failure.
std::vector<Problem> problems_of(const Result& result);

// The case, the check and the details, for a report that shows the rule and the place itself.
std::string describe_problem(const Problem& problem);

}  // namespace cct
