#include "run/surveys.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "base/text.h"
#include "exec/meter.h"
#include "run/safe_guesses.h"
#include "sample/describe.h"
#include "search/shrink.h"
#include "search/sketch_name.h"
#include "subject/checks.h"

namespace cct {
namespace {

constexpr size_t kRefusalsShown = 4;
constexpr size_t kLongestRefusal = 160;
constexpr size_t kTriesToShrinkAFault = 60;

std::string describe_refusals(const search::Surveyed& surveyed) {
  std::vector<search::Surveyed::Refusal> refusals;
  size_t total = 0;
  for (const auto& [gist, refusal] : surveyed.refusals) {
    refusals.push_back(refusal);
    total += refusal.count;
  }
  std::ranges::stable_sort(refusals, std::greater<>(), &search::Surveyed::Refusal::count);
  std::string text = absl::StrCat("the candidate refuses ", total, " of ", total + surveyed.tried,
                                  " other calls that the reference takes");
  std::string_view separator = ": ";
  for (const auto& [said, change, count] : refusals | std::views::take(kRefusalsShown)) {
    const std::string_view start =
        absl::StripSuffix(std::string_view(said).substr(0, kLongestRefusal), ".");
    absl::StrAppend(&text, std::exchange(separator, "; "), count, " with \"",
                    as_valid_utf8(std::string(start), ""),
                    said.size() > kLongestRefusal ? "..." : "", "\", as when ", change);
    total -= count;
  }
  if (total > 0) absl::StrAppend(&text, "; and ", total, " with other errors");
  return text;
}

}  // namespace

Surveys run_surveys(const search::Origins& origins, const search::Sketch& root,
                    const SurveyRequest& request, const search::RunMeteredTrial& run_trial) {
  Surveys surveys;
  if (request.compares)
    surveys.compared = search::survey_with_reference(origins, root, request.options, run_trial);
  if (request.is_alone_too)
    surveys.alone = search::survey_alone(origins, root, request.options, run_trial);
  return surveys;
}

std::optional<search::Attempt> smallest_fault(const search::Surveyed& surveyed,
                                              const search::Origins& origins,
                                              const search::RunMeteredTrial& run_trial) {
  if (!surveyed.fault) return std::nullopt;
  search::Attempt best = *surveyed.fault;
  search::shrink(
      best.sketch, origins.base_of(best.sketch), search::Goal::Nearest, kTriesToShrinkAFault,
      [&](const search::Sketch& sketch) {
        search::Outcome outcome =
            run_trial(origins.name_of(sketch), search::Trial::Plain, {Meter::kWorkOfASecond});
        if (outcome.death != best.outcome.death || outcome.complaint != best.outcome.complaint)
          return false;
        best = {sketch, std::move(outcome)};
        return true;
      });
  return best;
}

std::string describe_guess(const search::Origins& origins, const std::string& name, uint64_t seed) {
  const Case guess = origins.case_named(name, seed);
  const std::string inputs = absl::StrJoin(describe_arguments(*guess.subject, guess.sample), "\n");
  if (search::base_of(name) != search::kExample) return "The generated inputs:\n" + inputs;
  const search::Sketch sketch = origins.sketch_named(name);
  return absl::StrCat("Unlike in the example, ",
                      join_as_prose(search::describe_changes(sketch, origins.base_of(sketch))),
                      ":\n", inputs);
}

std::optional<Result> summary_of(const Surveys& surveys, const std::string& op,
                                 bool has_held_back) {
  const auto& [compared, alone] = surveys;
  Result summary{.name = op + "/search"};
  if (compared.tried > 0) {
    add_reason(summary, absl::StrCat("it was compared with its reference on ", compared.tried,
                                     " other calls",
                                     compared.had_compiler_off ? ", with torch.compile off" : ""));
  }
  if (compared.doubts > 0)
    add_reason(summary, absl::StrCat(compared.doubts, " of those were inconclusive"));
  if (alone.tried > 0) {
    add_reason(summary,
               absl::StrCat(alone.tried, " other calls were tried for crashes and overruns, and ",
                            alone.samples.size(), " of them got every check"));
  }
  if (!compared.refusals.empty()) add_caveat(summary, describe_refusals(compared));
  for (const search::Surveyed* each : {&compared, &alone}) {
    if (!each->obstacle.empty())
      add_caveat(summary, "no other inputs were tried, since " + each->obstacle);
  }
  if (has_held_back) add_caveat(summary, std::string(kOnlySafeGuesses));
  if (summary.reason.empty() && summary.caveats.empty()) return std::nullopt;
  if (summary.reason.empty()) {
    summary.verdict = Verdict::NotApplicable;
    summary.reason = "no other call could be made";
  }
  return summary;
}

}  // namespace cct
