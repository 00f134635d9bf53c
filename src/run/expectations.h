#pragma once

#include <cct/registry.h>
#include <cct/result.h>

#include <string>
#include <vector>

// Known failures: an entry's own, and those of the files given to --expect. Nothing here does
// tensor work.
namespace cct {

inline constexpr int kExpectationFormat = 1;

// A line of an expectations file.
struct Expectation {
  std::string op{};  // An entry's name, or an operator's.
  ExpectedFailure failure{};
  std::string cases = "*";  // Matches `Result::name`.
  std::string where{};      // "file:line".
};

struct ExpectationList {
  std::vector<Expectation> lines{};
  std::vector<std::string> errors{};  // Each is "file:line: cause", or "file: cause".
};

// Looks operators, entries, checks and rules up, so libraries must be loaded first.
ExpectationList read_expectation_files(const std::vector<std::string>& paths);

// The same for bytes in memory. Errors name `path`.
ExpectationList read_expectation_text(const std::string& path, std::string bytes);

// An expectations file that excuses the failures among `results`, but for those that their entries
// expect already. Failures that a file excused keep their reasons.
std::string draft_expectations(const std::vector<Result>& results);

// What was run of one entry, or of one operator's cases from files or guesses.
struct ExpectationScope {
  std::string op{};               // The entry's name, or the operator's.
  const OpInfo* entry = nullptr;  // Null unless the cases are the entry's own.
  std::vector<std::string> checks{};
  // False if patterns, --dtypes, --permutation or an interrupt left anything out. Then nothing is
  // stale.
  bool whole = true;
  std::string device{};  // See `device_type_of`.
};

// Applies the entry's expected failures and the `lines` that concern it to all the results of that
// scope, which have raw verdicts. A stale expectation with no clean result to show on adds a
// result.
void apply_expectations(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                        std::vector<Result>& results);

// Whether an expectation for every check shows nowhere in these raw results, and only the default
// checks that did not run can tell if it is stale. A front that runs one check at a time then runs
// those too, applies the expectations to all the results, and keeps those of its own check.
bool needs_default_checks(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                          const std::vector<Result>& results);

// An `unexpected_pass` for each line whose operator is none of `ops`: every scope's `op`, before
// sharding. For a run that no pattern or --dtypes cut, and then for its first shard alone.
std::vector<Result> unclaimed_expectations(const std::vector<Expectation>& lines,
                                           const std::vector<std::string>& ops,
                                           const std::vector<std::string>& checks);

}  // namespace cct
