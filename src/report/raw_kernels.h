#pragma once

#include <map>
#include <set>
#include <span>

#include "report/problems.h"

namespace cct {

// The autograd Functions that some results show to read their tensors' memory.
class RawKernels {
 public:
  explicit RawKernels(std::span<const Result> results);

  // The one whose raw kernel the problem is, or follows from. Empty if there is none.
  std::string behind(const Problem& problem) const;

 private:
  std::map<std::string, std::set<std::string>> by_subject_;
};

}  // namespace cct
