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
  SubjectPtr reference{};  // In place of its entry's.
  SubjectPtr candidate{};  // The subject in the form that is held to that, if it has another.
  // Globs for the checks that it is meant for. A survey's samples are not for all.
  std::string checks = "*";
};

// Null if it has none. The in-place and out= forms of an entry's operator take other arguments.
inline SubjectPtr reference_of(const Case& test_case) {
  if (test_case.reference != nullptr || test_case.entry == nullptr) return test_case.reference;
  return test_case.variant == "base" ? test_case.entry->reference : nullptr;
}

// `Sample::nonsmooth` for a call of the entry's subject with these arguments.
std::string why_nonsmooth(const OpInfo& entry, const Stack& args);

}  // namespace cct
