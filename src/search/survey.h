#pragma once

#include <map>

#include "search/origins.h"
#include "search/trial.h"

// Note [Surveys]
// One valid call says what the arguments are, so there is no need to get in. A survey goes through
// what kernels are known to break on, one change at a time and then a few together: see
// `survey_changes.h`. A hand-written kernel shows nothing of its branches, so with a reference each
// guess is compared there and then, and is kept if it fails. With none, only the checks can tell,
// and they get the guesses that behave in a new way and a few of each kind.
namespace cct::search {

using RunMeteredTrial = std::function<Outcome(const std::string& name, Trial, const Allowance&)>;

struct SurveyOptions {
  uint64_t seed = 0;
  std::optional<double> seconds{};  // To go on for. By default the work is counted.
};

struct Surveyed {
  struct Refusal {
    std::string text{};
    std::string first_change{};
    size_t count = 0;
  };

  std::vector<std::string> samples{};  // By name.
  std::string obstacle{};              // Why nothing could be tried, if that is so.
  size_t tried = 0;                    // Valid calls, beside the first.
  size_t doubts = 0;                   // Those on which a comparison concluded nothing.
  bool had_compiler_off = false;
  std::map<std::string, Refusal> refusals{};  // The candidate's, by their gist.
  std::optional<Attempt> fault{};
  std::optional<Attempt> broken_precondition{};
};

// Finds samples on which the subject and its reference differ.
Surveyed survey_with_reference(const Origins& origins, const Sketch& root,
                               const SurveyOptions& options, const RunMeteredTrial& run_trial);

// Finds samples for the other checks, and crashes and overruns.
Surveyed survey_alone(const Origins& origins, const Sketch& root, const SurveyOptions& options,
                      const RunMeteredTrial& run_trial);

}  // namespace cct::search
