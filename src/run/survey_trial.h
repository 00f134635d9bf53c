#pragma once

#include "search/trial.h"

namespace cct {

// Runs one trial of a survey in this process. See Note [Surveys].
search::Outcome run_survey_trial(const Case& guess, search::Trial trial,
                                 const search::Allowance& allowance, const Options& options);

}  // namespace cct
