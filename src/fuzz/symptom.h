#pragma once

#include <cct/result.h>

#include "fuzz/program.h"

namespace cct::fuzz {

// The check that a result names when its program died before any check could run.
inline constexpr std::string_view kGeneration = "generate";

// What stays the same about a failure while its program shrinks.
struct Symptom {
  std::string check{};
  std::string rule{};  // "error" for a plain run that throws.
  std::string at{};    // Only if it is an operator: tensors change their names.
  std::string node{};
  std::string detail{};  // For an exception, the outline of its message.
  // Whether a user's operator asked for the call. LibTorch may break a rule with the same one.
  bool in_users_code = false;

  bool operator==(const Symptom&) const = default;
};

// Whether this check's findings on such a program need stacks, to tell whose code is at fault.
bool needs_stacks(const std::string& check, const std::vector<std::string>& operators);

// The result's findings. An `error` has one, whose message is its reason. Empty unless it fails.
std::vector<Finding> failures_of(const Result& result);

Symptom symptom_of(const Result& result, const Finding& failure);
bool shows(const Result& result, const Symptom& symptom);

// The start of a message, without its numbers and what it has in brackets.
std::string outline(std::string_view message);

// A symptom, and the operators that its shrunk program could not do without.
struct Signature {
  Symptom symptom{};
  std::vector<std::string> culprits{};

  // Whether this is enough to give a program with these operators that symptom.
  bool explains(const Symptom& other, const std::vector<std::string>& operators) const;
};

Signature signature_of(Symptom symptom, const std::vector<std::string>& shrunk_operators);

// The node of a shrunk program that is most likely at fault.
size_t offending_node(const Program& program, const Symptom& symptom);

}  // namespace cct::fuzz
