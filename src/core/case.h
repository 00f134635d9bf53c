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

// False if the check runs on a device that the entry rules out.
bool may_run_on_device(const OpInfo& entry, const Check& check, const Options& options);

// Runs one check on one case in this process, with the entry's tolerance. Applies no expectation.
// Throws nothing: an exception becomes the verdict `error`.
Result run_case(const Case& test_case, const Check& check, const Options& options);

}  // namespace cct
