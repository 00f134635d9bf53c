#include "pipeline/checking.h"

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "checks/subclass/samples.h"
#include "pipeline/targets.h"
#include "report/reproducer.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/settings.h"

namespace cct {
namespace {

// Few enough that several workers share a big operator, and enough to hide the round trip.
constexpr size_t kRecordsInUnit = 32;

// A target's own cases, or some of its records.
struct Portion {
  const Target* target = nullptr;
  std::span<const CaseRecord> records{};
  bool ends_target = false;
  std::vector<const Check*> checks{};  // For its own cases.
  bool is_isolated = false;
  bool repeats_samples = false;  // Another has told if they cannot be made.
};

// Its checks are then what the workers share.
bool is_one_call(const Target& target) {
  return target.given.size() == 1 && target.records.empty();
}

// The portions of a target's own cases. `modes` has to make the first call in its process, and may
// leave that spoiled. A device takes too long to start for that.
std::vector<Portion> portions_of_cases(const Target& target, const Session& session) {
  const bool shares_checks = is_one_call(target) && session.pool_options().jobs > 1;
  const bool can_isolate = is_users(target.op) && device_type_of(session.options()).empty();
  std::vector<Portion> portions;
  for (const Check* check : session.checks()) {
    const bool is_isolated = can_isolate && check->name() == kModesCheck;
    if (portions.empty() || shares_checks || is_isolated || portions.back().is_isolated)
      portions.push_back(
          {.target = &target, .is_isolated = is_isolated, .repeats_samples = !portions.empty()});
    portions.back().checks.push_back(check);
  }
  // Tracing with fake tensors takes as long as all the other checks, so `meta` starts first.
  std::ranges::stable_partition(
      portions, [](const Portion& each) { return each.checks.front()->name() == "meta"; });
  return portions;
}

std::vector<Portion> portions_of_shard(const std::vector<Target>& targets, const Session& session) {
  std::vector<Portion> portions;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!session.in_shard(i)) continue;
    const Target& target = targets[i];
    if (target.records.empty() || target.entry != nullptr || !target.given.empty() ||
        !target.guesses.empty())
      std::ranges::copy(portions_of_cases(target, session), std::back_inserter(portions));
    for (std::span<const CaseRecord> rest = target.records; !rest.empty();) {
      portions.push_back({&target, rest.first(std::min(rest.size(), kRecordsInUnit))});
      rest = rest.subspan(portions.back().records.size());
    }
    portions.back().ends_target = true;
  }
  return portions;
}

void check_shard(const std::vector<Target>& targets, const Job& job, Session& session,
                 Conclusions& conclusions) {
  const std::vector<Portion> portions = portions_of_shard(targets, session);
  const auto work = [&](size_t unit, Worker& worker) {
    const Portion& portion = portions[unit];
    if (!portion.records.empty()) return check_records(portion.records, job, worker);
    Job part = job;
    part.checks = portion.checks;
    check_target(*portion.target, part, worker);
  };

  // Whether an expectation is stale depends on all of a target's results.
  const Target* open = nullptr;
  RawResults raw;
  const auto conclude = [&] {
    if (open == nullptr) return;
    if (is_one_call(*open)) {
      std::ranges::stable_sort(raw.results, {}, [&](const Result& result) {
        const auto guess = std::ranges::find(open->guesses, result.sample);
        return std::tuple(guess != open->guesses.end(), guess,
                          std::ranges::find(job.checks, result.check, &Check::name));
      });
    }
    conclusions.add(*std::exchange(open, nullptr), std::exchange(raw, {}));
  };
  const auto receive = [&](UnitOutput output) {
    const Portion& portion = portions[output.unit];
    if (portion.target != open) conclude();  // An interruption leaves gaps.
    open = portion.target;
    if (portion.repeats_samples)
      std::erase_if(output.results, [](const Result& each) { return each.check == kSamplesCheck; });
    raw.add(std::move(output.results), session);
    if (portion.ends_target) conclude();
  };
  session.run(portions.size(), work, receive,
              [&](size_t unit) { return portions[unit].is_isolated; });
  conclude();
}

// Writing would refuse them too, but only after the run.
void keep_reproducers_off_inputs(const std::vector<Target>& targets, const Arguments& arguments) {
  if (!arguments.has(kRepro)) return;
  for (const Target& target : targets) {
    for (const CaseRecord& record : target.records) {
      require(check_unprotected(reproducer_case_file(arguments.get(kRepro), record.name)));
    }
  }
}

void add_unclaimed_expectations(const std::vector<Target>& targets, Session& session) {
  const Arguments& arguments = session.arguments();
  const bool has_own_operators = arguments.has(flags::kLoad) || arguments.has(flags::kImport);
  const bool is_narrowed = !arguments.operands.empty() || arguments.has(kDtypes) ||
                           arguments.are_keywords() ||
                           (has_own_operators && !arguments.has(kCases));
  if (is_narrowed || !session.in_shard(0)) return;
  for (Result& result : session.judge_unclaimed(names_of(targets, &Target::op))) {
    session.add(std::move(result));
  }
}

// Any one operator may have no tensor that a class takes, but not all.
void fail_if_nothing_was_wrapped(Session& session) {
  const Result* first = nullptr;
  for (const Result& result : session.report().results) {
    if (result.verdict != Verdict::NotApplicable || !result.unsupported.empty()) return;
    if (first == nullptr && result.reason.starts_with(subclass::kNothingWrapped)) first = &result;
  }
  if (first == nullptr) return;
  session.add({.name = first->op,
               .op = first->op,
               .check = first->check,
               .verdict = Verdict::Unchecked,
               .reason = absl::StrCat("the class took no sample of this run. On ", first->name,
                                      ", ", first->reason)});
}

}  // namespace

std::vector<Flag> check_flags() {
  return with_session_flags(target_flags() + std::vector<Flag>{kRepro});
}

int run_checks(Session& session, const Rerun& rerun, InHand given) {
  const Arguments& arguments = session.arguments();
  if (given.example)
    arguments.refuse_any({kCases, kDtypes, kIgnoreEntries}, "on arguments that are given");
  Job job{session.checks(), session.options(), read_expansion(arguments)};
  job.options.reference = given.reference;
  job.options.search = !searches_nothing(arguments);
  prepare_for_reproducers(arguments);
  const std::vector<Target> targets = select_targets(
      arguments, {.on_bad_case = std::bind_front(&Session::add_input_error, &session),
                  .show_progress = std::bind_front(&Session::show_progress, &session),
                  .given = std::move(given),
                  .job = &job,
                  .pool = session.pool_options(),
                  .is_wanted = std::bind_front(&Session::in_shard, &session)});
  session.set_selection(fingerprint(targets, job));
  keep_reproducers_off_inputs(targets, arguments);

  Conclusions conclusions(session, job, rerun);
  check_shard(targets, job, session, conclusions);
  conclusions.follow_up();
  add_unclaimed_expectations(targets, session);
  fail_if_nothing_was_wrapped(session);
  for (size_t i = 0; i < targets.size(); ++i) {
    if (session.in_shard(i)) session.out() << describe_unguessed(targets[i]);
  }
  return session.finish();
}

int conclude_checks(Session& session, const std::vector<Report>& parts, bool whole) {
  std::map<std::string, std::vector<Result>> by_operator;
  for (const Report& part : parts) {
    for (const Result& result : part.results) {
      // Another part may have concluded something.
      if (result.verdict != Verdict::Unchecked) by_operator[result.op].push_back(result);
    }
  }
  for (auto& [op, results] : by_operator) {
    std::ranges::stable_sort(results, {}, &Result::name);
    for (Result& result : session.judge(op, nullptr, whole, std::move(results))) {
      session.add(std::move(result));
    }
  }
  return session.finish();
}

}  // namespace cct
