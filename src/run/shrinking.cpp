#include "run/shrinking.h"

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "run/trials.h"
#include "sample/describe.h"
#include "sample/variations.h"
#include "search/repairs.h"
#include "search/shrink.h"
#include "search/sketch_name.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct {
namespace {

constexpr size_t kMostTries = 150;

bool is_worth_shrinking(const Target& target, const Result& result) {
  const bool is_quick = result.verdict == Verdict::Violation || result.verdict == Verdict::Error ||
                        result.verdict == Verdict::Crash;
  // One fault of a subclass shows in hundreds of entries, and its finding has the call.
  return is_quick && result.check != kSamplesCheck && target.only.empty() &&
         !is_subclass_check(result.check);
}

const Check& check_behind(const Result& failure, const Job& job) {
  return **std::ranges::find(job.checks, failure.check, &Check::name);
}

// The name of a smaller guess than `sample` that fails alike. Empty if there is none.
std::string smaller_than(const std::string& sample, const Result& failure, const Job& job,
                         const search::Origins& origins, Trials& trials) {
  const search::Sketch start = origins.sketch_named(sample);
  const bool is_compared = failure.check == kReferenceCheck;
  const bool has_example = start.base == search::kExample;
  const search::Trial trial = has_example ? search::Trial::Plain : search::Trial::Whole;
  const search::Outcome before = is_compared ? search::Outcome{} : trials.run(sample, trial);
  const auto is_valid = [&](const std::string& name) {
    const search::Outcome outcome = trials.run(name, trial);
    return outcome.is_valid() && outcome.has_nan <= before.has_nan &&
           outcome.is_unwritten <= before.is_unwritten &&
           !trials.run(name, search::Trial::Tight).overran;
  };
  const auto still_fails = [&](const search::Sketch& sketch) {
    const std::string name = origins.name_of(sketch);
    // A reference says for itself what is valid.
    return (is_compared || is_valid(name)) &&
           fails_alike(trials.check(name, check_behind(failure, job)), failure);
  };
  const search::Goal goal =
      has_example || is_compared ? search::Goal::Nearest : search::Goal::Smallest;
  const std::string name =
      origins.name_of(search::shrink(start, origins.base_of(start), goal, kMostTries, still_fails));
  return name == sample || name == search::kExample ? "" : absl::StrCat(name, search::kShrunk);
}

}  // namespace

bool fails_alike(const Result& found, const Result& known) {
  if (found.verdict != known.verdict) return false;
  // Only its reason tells one error from another.
  if (known.findings.empty() || known.verdict == Verdict::Error) {
    if (search::gist_of(found.reason) != search::gist_of(known.reason)) return false;
    if (known.findings.empty()) return true;
  }
  const Finding& cause = known.findings.front();
  return std::ranges::any_of(found.findings, [&](const Finding& finding) {
    return finding.rule == cause.rule && finding.phase == cause.phase &&
           finding.node == cause.node && search::gist_of(finding.at) == search::gist_of(cause.at);
  });
}

bool can_shrink_guess(const Target& target, const Result& result) {
  return is_worth_shrinking(target, result) && contains(target.guesses, result.sample);
}

void shrink_guesses(const Failures& failures, const Job& job, const PoolOptions& pool,
                    Worker& worker) {
  const Target& target = *failures.target;
  worker.preparing({.name = target.op, .op = target.op, .check = kSamplesCheck});
  const search::Origins origins = origins_of(target, job.expansion);
  std::vector<std::pair<std::string, const Check*>> shrunk;
  {
    Trials trials(origins, job.options, pool);
    for (const Result& failure : failures.results) {
      const std::pair found(smaller_than(failure.sample, failure, job, origins, trials),
                            &check_behind(failure, job));
      if (!found.first.empty() && !contains(shrunk, found)) shrunk.push_back(found);
    }
  }
  // Only now, since a process that has started a device cannot fork.
  for (const auto& [name, check] : shrunk) {
    check_case(origins.case_named(name, job.expansion.seed), *check, job.options, worker);
  }
}

// A sketch knows nothing of the variations and variants that are derived from an entry's sample.
bool can_shrink_sample(const Target& target, const Result& result) {
  return is_worth_shrinking(target, result) && !result.entry.empty() && result.variant == "base" &&
         !is_variation(result.sample) && operator_if_known(target.op).has_value();
}

void describe_smaller_samples(const Failures& failures, const Job& job, const PoolOptions& pool,
                              Worker& worker) {
  const search::Origins origins = origins_of(*failures.target, job.expansion);
  Trials trials(origins, job.options, pool);
  for (const Result& failure : failures.results) {
    const std::string sample = search::base_for(failure.name);
    // It is unknown in a dtype that only --dtypes gives the entry.
    const std::string name =
        origins.knows(sample) ? smaller_than(sample, failure, job, origins, trials) : "";
    if (name.empty()) {
      worker.send("");
      continue;
    }
    const Case smaller = origins.case_named(name, job.expansion.seed);
    worker.send(
        absl::StrCat("It fails in the same way on ", smaller.name,
                     ", which may break an unchecked precondition:\n",
                     absl::StrJoin(describe_arguments(*smaller.subject, smaller.sample), "\n")));
  }
}

}  // namespace cct
