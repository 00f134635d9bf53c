#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "run/expectations/expectations.h"

namespace cct {

// Brings an expectations file up to date with a run: what the run finds stale goes, what fails and
// has no line gets one, and all else stays as it is written.
class ExpectationUpdate {
 public:
  // `given` is what the run itself expects. A file that is not there yet starts as a copy of that.
  // Refuses a file with any error, since a line that cannot be read cannot be judged.
  static absl::StatusOr<ExpectationUpdate> open(std::string path, ExpectationList given = {},
                                                UnknownNames unknown = UnknownNames::Refuse);

  // Takes the raw results of one scope.
  void learn(const ExpectationScope& scope, std::vector<Result> results);
  // As `unclaimed_expectations`.
  void learn_unclaimed(const std::vector<std::string>& ops, const std::vector<std::string>& checks);
  // Takes a report's results, which do not say what was left out. So a line is stale only where the
  // run expected it, and said so.
  void learn_judged(const std::vector<Result>& results);

  // Reads the file again, since it may have been edited meanwhile, and replaces it if need be.
  absl::Status write() const;

 private:
  // The results of a scope that failed, or would have but for an expectation.
  struct Failures {
    ExpectationScope scope{};
    std::vector<Result> judged{};
    std::vector<Result> passes{};  // Of guesses, which a new line must not cover.
  };

  ExpectationUpdate() = default;

  bool has_file() const;
  absl::StatusOr<ExpectationList> read() const;
  void note_stale(const std::vector<Result>& judged);
  std::string without_stale_lines(const ExpectationList& file) const;
  std::string draft_beyond(const std::vector<Expectation>& kept) const;

  std::string path_;
  ExpectationList given_;
  UnknownNames unknown_ = UnknownNames::Refuse;
  std::vector<Expectation> lines_;

  std::map<std::string, StaleExpectation, std::less<>> stale_;  // By the line's text.
  std::vector<Failures> failures_;
};

}  // namespace cct
