// `cct::check`, which runs in the caller's process.
#include <cct/check.h>

#include "base/text.h"
#include "run/run_case.h"
#include "run/shrinking.h"
#include "run/surveys.h"
#include "run/trials.h"
#include "search/shrink.h"
#include "search/sketch_name.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/options_table.h"
#include "subject/severity.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr size_t kTriesToShrinkHere = 100;

Result shrunk_result(const search::Origins& origins, Trials& trials, const std::string& sample,
                     const Check& check, const Options& options) {
  search::Sketch sketch = origins.sketch_named(sample);
  const Result first = trials.check(sample, check);
  sketch = search::shrink(sketch, origins.base_of(sketch), search::Goal::Nearest,
                          kTriesToShrinkHere, [&](const search::Sketch& other) {
                            return fails_alike(trials.check(origins.name_of(other), check), first);
                          });
  Result result =
      run_case(origins.case_named(origins.name_of(sketch), options.seed), check, options);
  for (Finding& finding : result.findings) {
    finding.notes.push_back({describe_guess(origins, origins.name_of(sketch), options.seed)});
  }
  return result;
}

std::vector<Result> results_of_survey(const Subject& subject, const Sample& sample,
                                      const Options& options) {
  search::Origins origins(borrowed(subject), options.reference);
  const search::Sketch example = origins.add_example({.sample = sample});
  Trials trials(origins, options, {.in_process = true});
  const Surveys surveys =
      run_surveys(origins, example, {.compares = true, .options = {options.seed}},
                  std::bind_front(&Trials::run_metered, &trials));
  if (trials.loss()) return {*trials.loss()};
  const Check& check = *find_checks({std::string(kReferenceCheck)})->front();
  std::vector<Result> results;
  for (const std::string& name : surveys.compared.samples) {
    Result result = shrunk_result(origins, trials, name, check, options);
    if (result.verdict == Verdict::Violation) results.push_back(std::move(result));
  }
  if (std::optional<Result> summary = summary_of(surveys, subject.name(), trials.has_held_back())) {
    results.push_back(
        {.check = "samples", .verdict = Verdict::NotApplicable, .caveats = summary->caveats});
  }
  return results;
}

}  // namespace

Result check(const Subject& subject, const Sample& sample, const Options& options) {
  std::vector<std::string> names = checks_asked_for(options);
  if (names.empty()) names = default_check_names();
  if (options.reference != nullptr) names.emplace_back(kReferenceCheck);
  const absl::StatusOr<std::vector<const Check*>> checks = find_checks(names);
  TORCH_CHECK(checks.ok(), checks.status().message());
  refuse_idle_settings(options, *checks);
  std::vector<Result> results;
  for (const Check* each : *checks) {
    if (each->name() == kReferenceCheck && options.reference == nullptr &&
        !contains(names, kReferenceCheck))
      continue;
    each->validate(options);
    Result& result = results.emplace_back(run_check(*each, subject, sample, options));
    // There is no other sample for the check to conclude on.
    const bool is_owed =
        each->name() == kReferenceCheck && result.verdict == Verdict::NotApplicable;
    if (result.verdict == Verdict::Inconclusive || is_owed) result.verdict = Verdict::Unchecked;
  }
  if (options.reference != nullptr && options.search) {
    std::ranges::move(results_of_survey(subject, sample, options), std::back_inserter(results));
  }
  for (Result& result : results) apply_fail_on(options, result);
  return join_results(std::move(results));
}

}  // namespace cct
