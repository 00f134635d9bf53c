#include "pipeline/single_checks.h"

#include <algorithm>

#include "pipeline/targets.h"
#include "run/unchecked.h"
#include "subject/checks.h"

namespace cct {

SingleChecks::SingleChecks(Session& session)
    : session_(&session),
      expansion_(read_expansion(session.arguments())),
      every_check_(all_checks()) {
  validate_search_flags(session.arguments());
  prepare_for_reproducers(session.arguments());
  for (const OpInfo& entry : Registry::global().entries()) {
    targets_.push_back({.op = entry.name, .entry = &entry});
  }
  replace_worker();
}

void SingleChecks::run(size_t target, const Check& check, const Rerun& rerun) {
  const bool has_reference = targets_[target].its_reference() != nullptr;
  if ((searches_all(session_->arguments()) || (has_reference && check.name() == kReferenceCheck)) &&
      !searched_.contains(target)) {
    search(target);
  }
  RawResults raw = raw_results(target, check);
  const std::vector<const Check*> witnesses = add_witnesses(target, check, raw);
  Conclusions conclusions(*session_, {{&check}, session_->options(), expansion_}, rerun);
  conclusions.add(targets_[target], std::move(raw), witnesses);
  conclusions.follow_up();
  session_->out() << describe_unguessed(targets_[target]);
}

void SingleChecks::search(size_t target) {
  const Job job{session_->checks(), session_->options(), expansion_};
  targets_[target] = select_entry(
      session_->arguments(), *targets_[target].entry,
      {.on_bad_case = std::bind_front(&Session::add_input_error, session_), .job = &job});
  searched_.insert(target);
  replace_worker();  // It knows the targets as they were when it was forked.
}

RawResults SingleChecks::raw_results(size_t target, const Check& check) {
  const size_t place = std::ranges::find(every_check_, &check) - every_check_.begin();
  RawResults raw;
  raw.add(pool_->run_one(target * every_check_.size() + place).results, *session_);
  return raw;
}

// See `needs_default_checks`. The first check that shows the failure is enough, and the last ones
// are the slow ones.
std::vector<const Check*> SingleChecks::add_witnesses(size_t target, const Check& check,
                                                      RawResults& raw) {
  const OpInfo* entry = targets_[target].entry;
  const Options& options = session_->options();
  add_if_unchecked(entry->name, entry, check, options, raw.results);
  ExpectationScope scope = scope_of(entry->name, entry, std::array{&check}, options);
  scope.whole = scope.whole && !raw.has_gaps && expansion_.dtypes.empty();
  std::vector<const Check*> witnesses;
  for (const Check* witness : require(find_checks({}))) {
    if (witness == &check) continue;
    if (!needs_default_checks(scope, session_->expectations(), raw.results)) break;
    raw.add(raw_results(target, *witness).results, *session_);
    scope.checks.push_back(witness->name());
    witnesses.push_back(witness);
  }
  return witnesses;
}

void SingleChecks::work(size_t unit, Worker& worker) {
  const Target& target = targets_[unit / every_check_.size()];
  const Check* check = every_check_[unit % every_check_.size()];
  const Job job{{check}, session_->options(), expansion_};
  if (!validated_.contains(check)) {
    worker.preparing({.name = target.op, .op = target.op, .check = check->name()});
    check->validate(job.options);
    validated_.insert(check);
  }
  check_target(target, job, worker);
  check_records(target.records, job, worker);
}

void SingleChecks::replace_worker() {
  PoolOptions options = session_->pool_options();
  options.jobs = 1;
  pool_.emplace(options, std::bind_front(&SingleChecks::work, this));
}

}  // namespace cct
