#pragma once

#include "search/survey.h"

namespace cct {

// What is surveyed from one call. See Note [Surveys].
struct SurveyRequest {
  bool compares = false;
  bool is_alone_too = false;
  search::SurveyOptions options{};
};

struct Surveys {
  search::Surveyed compared{};
  search::Surveyed alone{};
};

Surveys run_surveys(const search::Origins& origins, const search::Sketch& root,
                    const SurveyRequest& request, const search::RunMeteredTrial& run_trial);

// The survey's crash or overrun, as near to the example as it still shows.
std::optional<search::Attempt> smallest_fault(const search::Surveyed& surveyed,
                                              const search::Origins& origins,
                                              const search::RunMeteredTrial& run_trial);

// For a note on a finding: the guess's inputs, and how they differ from the example.
std::string describe_guess(const search::Origins& origins, const std::string& name, uint64_t seed);

// A result that counts what was tried, with a caveat for what was refused or could not be tried.
std::optional<Result> summary_of(const Surveys& surveys, const std::string& op, bool has_held_back);

}  // namespace cct
