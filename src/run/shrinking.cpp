#include "run/shrinking.h"

#include <set>

#include "base/text.h"
#include "run/trials.h"
#include "search/repairs.h"
#include "search/shrink.h"
#include "search/sketch_name.h"
#include "subject/operators.h"

namespace cct {
namespace {

constexpr size_t kMostTries = 150;

bool fails_alike(const Result& found, const Result& known) {
  if (found.verdict != known.verdict) return false;
  if (known.findings.empty()) return search::gist_of(found.reason) == search::gist_of(known.reason);
  const Finding& cause = known.findings.front();
  return std::ranges::any_of(found.findings, [&](const Finding& finding) {
    return finding.rule == cause.rule && finding.phase == cause.phase &&
           finding.node == cause.node && search::gist_of(finding.at) == search::gist_of(cause.at);
  });
}

// A sketch knows nothing of the variations and variants that are derived from an entry's sample.
bool is_sample_as_written(const Target& target, const Result& result) {
  return !result.entry.empty() && result.variant == "base" &&
         result.sample.find('+') == std::string::npos && operator_if_known(target.op).has_value();
}

}  // namespace

bool can_shrink(const Target& target, const Result& result) {
  const bool is_quick = result.verdict == Verdict::Violation || result.verdict == Verdict::Error ||
                        result.verdict == Verdict::Crash;
  return is_quick && result.check != kSamplesCheck && target.only.empty() &&
         (contains(target.guesses, result.sample) || is_sample_as_written(target, result));
}

void shrink_failures(const Failures& failures, const Job& job, const PoolOptions& pool,
                     Worker& worker) {
  const Target& target = *failures.target;
  worker.preparing({.name = target.op, .op = target.op, .check = kSamplesCheck});
  const search::Origins origins = origins_of(target, job.expansion);
  std::vector<std::pair<std::string, const Check*>> shrunk;
  {
    Trials trials(origins, job.options, pool);
    for (const Result& failure : failures.results) {
      const Check* check = *std::ranges::find(job.checks, failure.check, &Check::name);
      const std::string sample =
          failure.entry.empty() ? failure.sample : search::base_for(failure.name);
      if (!origins.knows(sample)) continue;  // It is in a dtype that only --dtypes gives the entry.
      const search::Sketch start = origins.sketch_named(sample);
      const search::Outcome before = trials.run(sample, search::Trial::Whole);
      const auto still_fails = [&](const search::Sketch& sketch) {
        const std::string name = origins.name_of(sketch);
        const search::Outcome outcome = trials.run(name, search::Trial::Whole);
        return outcome.is_valid() && outcome.has_nan <= before.has_nan &&
               outcome.is_unwritten <= before.is_unwritten &&
               !trials.run(name, search::Trial::Tight).overran &&
               fails_alike(trials.check(name, *check), failure);
      };
      const std::string name = origins.name_of(search::shrink(
          start, origins.base_of(start), search::Goal::Smallest, kMostTries, still_fails));
      const std::pair found(absl::StrCat(name, search::kShrunk), check);
      if (name != sample && !contains(shrunk, found)) shrunk.push_back(found);
    }
  }
  // Only now, since a process that has started a device cannot fork.
  for (const auto& [name, check] : shrunk) {
    check_case(origins.case_named(name, job.expansion.seed), *check, job.options, worker);
  }
}

}  // namespace cct
