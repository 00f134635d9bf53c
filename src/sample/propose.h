#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "subject/case.h"

// Samples for an operator that has none, guessed from its schema. Guesses are numbered, sparsely,
// and a number means the same guess in every process.
namespace cct {

struct Proposal {
  std::vector<size_t> kept{};  // A few that the operator accepts, and that differ from each other.
  std::string reason{};        // Why none was kept.
  // The first guess that killed its worker, unless it was for the values of its integer tensors
  // alone. Such a guess broke a precondition, which the operator does not check.
  std::optional<size_t> fatal{};
  std::optional<size_t> breaks_precondition{};
};

struct GuessOptions {
  uint64_t seed = 0;
  std::string device{};                    // Empty for the CPU.
  std::optional<c10::ScalarType> dtype{};  // By default, the first that the operator accepts.
  // The guesses that killed earlier workers, each with what that cost: see `kDeathsAllowed`.
  std::map<size_t, size_t> deaths{};
};

// Calls the operator on guess after guess, so it may crash, hang or damage the heap: run it in a
// worker that does nothing else. `before_each` gets the number of the guess about to be tried. If
// the worker dies, start again with that number among the `deaths`. Once those that it meets have
// cost `kDeathsAllowed` it tries nothing new, so the restarts end.
Proposal propose(const SubjectPtr& subject, const GuessOptions& options,
                 absl::FunctionRef<void(size_t guess)> before_each);

inline constexpr size_t kDeathsAllowed = 12;

// A guess's sample is "guess<number>", and its case "<op>/guess<number>". `guess_named` gives
// nothing for any other sample, or a number that is no guess at the operator. None does tensor
// work.
std::string guess_sample_name(size_t guess);
std::string guess_name(std::string_view op, size_t guess);
std::optional<size_t> guess_named(const c10::FunctionSchema& schema, std::string_view sample);

// The guess as a case. Does not call the operator.
Case guessed_case(const SubjectPtr& subject, size_t guess, uint64_t seed);

// A line of a case file for the user to fill in. Does no tensor work.
std::string case_template(const c10::FunctionSchema& schema);

}  // namespace cct
