#pragma once

#include <cct/check.h>
#include <cct/registry.h>

namespace cct {

// One sample of one subject, named so that it can be found again.
struct Case {
  // "entry/sample/dtype" and then "/inplace" or "/out", or the name that a case file gives.
  std::string name{};
  SubjectPtr subject{};
  Sample sample{};
  c10::ScalarType dtype = c10::kFloat;
  std::string variant = "base";
  const OpInfo* entry = nullptr;  // Null for a line of a case file.
  // Derived and not written by the entry's author, so the subject may refuse it without an error.
  bool speculative = false;
};

// `Sample::nonsmooth` for a call of the entry's subject with these arguments.
std::string why_nonsmooth(const OpInfo& entry, const Stack& args);

}  // namespace cct
