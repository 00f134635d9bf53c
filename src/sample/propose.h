#pragma once

#include <absl/functional/function_ref.h>

#include <set>
#include <string>
#include <vector>

#include "core/case.h"

// Samples for an operator that has none, guessed from its schema. Guesses are numbered, sparsely,
// and a number means the same guess in every process.
namespace cct {

struct Proposal {
  std::vector<size_t> kept{};  // A few that the operator accepts, and that differ from each other.
  std::string reason{};        // Why none was kept, or what the kept ones leave unchecked.
};

// Calls the operator on guess after guess, so it may crash, hang or damage the heap: run it in a
// worker that does nothing else. `before_each` gets the number of the guess about to be tried. If
// the worker dies, start again with that number added to `fatal`. After `kMaxFatalGuesses` of those
// it tries nothing new, so the restarts end.
Proposal propose(const SubjectPtr& subject, uint64_t seed, const std::set<size_t>& fatal,
                 absl::FunctionRef<void(size_t guess)> before_each);

inline constexpr size_t kMaxFatalGuesses = 12;

// The guess as a case named "<op>/guess<number>". Does not call the operator.
Case guessed_case(const SubjectPtr& subject, size_t guess, uint64_t seed);

// A line of a case file for the user to fill in. Does no tensor work.
std::string case_template(const c10::FunctionSchema& schema);

}  // namespace cct
