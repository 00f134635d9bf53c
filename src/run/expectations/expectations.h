#pragma once

#include <cct/check.h>
#include <cct/registry.h>
#include <cct/result.h>

#include <span>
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
  std::string except{};     // Cases that it is not about, though `cases` matches them.
  std::string file{};       // Empty for one of a registry entry.
  int line = 0;
  std::string text{};  // As it is written there.
};

struct ExpectationList {
  std::vector<Expectation> lines{};
  std::vector<std::string> errors{};  // Each is "file:line: cause", or "file: cause".
  std::string text{};                 // Of all the files, one after another, in UTF-8.
};

// What becomes of an operator, entry, check or rule that this process does not know.
enum class UnknownNames : uint8_t { Refuse, KeepOperators, Keep };

// Looks names up, so libraries must be loaded first.
ExpectationList read_expectation_files(const std::vector<std::string>& paths,
                                       UnknownNames unknown = UnknownNames::Refuse);

// The same for bytes in memory. Errors name `path`.
ExpectationList read_expectation_text(const std::string& path, std::string bytes,
                                      UnknownNames unknown = UnknownNames::Refuse);

// Whether a line's `op` is a model of `cct verify`.
bool names_a_model(const std::string& op);

// What was run of one entry, or of one operator's cases from files or guesses.
struct ExpectationScope {
  std::string op{};               // The entry's name, or the operator's.
  const OpInfo* entry = nullptr;  // Null unless the cases are the entry's own.
  std::vector<std::string> checks{};
  // False if patterns, --dtypes, --permutation or an interrupt left anything out. Then nothing is
  // stale.
  bool whole = true;
  std::string device{};        // See `device_type_of`.
  bool moves_samples = false;  // Whether the default checks run there too.
  std::string compiler{};
  bool strict = false;
};

// The scope of a run with these options, which is whole unless they leave something out.
ExpectationScope scope_of(std::string op, const OpInfo* entry, std::span<const Check* const> checks,
                          const Options& options);

// Lines that excuse the failures among `results`, but for those that their entries expect already.
// Failures that a file excused keep their reasons. The lines name the scope's device and compiler.
std::string draft_expectations(const std::vector<Result>& results,
                               const ExpectationScope& scope = {});

// Whether the line is for this LibTorch and this process, and for the scope's device and compiler.
bool holds_in(const Expectation& line, const ExpectationScope& scope);

// Whether the expectation's check, rule, call and node fit the finding. A crash, timeout, error or
// `unchecked` is expected only by its own name, never by a wildcard.
bool expects(const ExpectedFailure& failure, const std::string& check, const Finding& finding);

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

// The operators that `lines` name, and that are none of `ops`: every scope's `op`, before sharding.
std::vector<std::string> unclaimed_operators(const std::vector<Expectation>& lines,
                                             const std::vector<std::string>& ops);

// An `unexpected_pass` for each line of those. For a run that no pattern or --dtypes cut, and then
// for its first shard alone.
std::vector<Result> unclaimed_expectations(const std::vector<Expectation>& lines,
                                           const std::vector<std::string>& ops,
                                           const std::vector<std::string>& checks);

// What the line's "check" must become once these checks are stale. Empty if nothing is left.
std::vector<std::string> checks_left(const Expectation& line,
                                     const std::vector<std::string>& stale);

}  // namespace cct
