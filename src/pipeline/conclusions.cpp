#include "pipeline/conclusions.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "report/causes.h"
#include "report/reproducer.h"
#include "run/guessing.h"
#include "run/trials.h"

namespace cct {
namespace {

// The check of a result that only says that a reproducer would have replaced another file.
constexpr std::string_view kRefusedFile = "refused";

bool deserves_reproducer(Verdict verdict) {
  return is_failure(verdict) && verdict != Verdict::UnexpectedPass && verdict != Verdict::Unchecked;
}

Result result_with_only(const Problem& problem) {
  Result result = *problem.result;
  if (problem.finding != nullptr) result.findings = {*problem.finding};
  return result;
}

// A fault that the example shows is said once, however many guesses show it again.
void drop_repeats_of_example(std::vector<Result>& results, const std::string& example) {
  std::set<std::tuple<std::string, std::string, std::string, std::string>> shown;
  for (const Result& result : results) {
    if (result.name != example) continue;
    for (const Finding& each : result.findings)
      shown.emplace(result.check, each.rule, each.at, each.phase);
  }
  for (Result& result : results) {
    if (result.name == example || result.findings.empty()) continue;
    std::erase_if(result.findings, [&](const Finding& each) {
      return shown.contains({result.check, each.rule, each.at, each.phase});
    });
    if (result.findings.empty()) result.name.clear();
  }
  std::erase_if(results, [](const Result& result) { return result.name.empty(); });
}

// Sends a line about each file that was written.
Result tell_of_reproducer(const absl::StatusOr<std::vector<std::string>>& said, Worker& worker) {
  if (absl::IsAlreadyExists(said.status())) {
    return {.check = std::string(kRefusedFile), .reason = std::string(said.status().message())};
  }
  for (const std::string& line : require(said)) worker.send(line);
  return {};
}

}  // namespace

void RawResults::add(std::vector<Result> more, Session& session) {
  for (Result& result : more) {
    has_gaps = has_gaps || result.check == kUnreadableCase || result.check == kSamplesCheck;
    if (result.check == kUnreadableCase) {
      session.add_input_error(std::move(result.reason));
    } else {
      results.push_back(std::move(result));
    }
  }
}

void prepare_for_reproducers(const Arguments& arguments) {
  if (!arguments.has(kRepro)) return;
  const std::filesystem::path folder = arguments.get(kRepro);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("cannot make ", folder.string(), ": ", error.message());
  require(check_writable(folder / "reproducer.cpp"));
}

Conclusions::Conclusions(Session& session, Job job, Rerun rerun)
    : session_(&session), job_(std::move(job)), rerun_(std::move(rerun)) {}

void Conclusions::add(const Target& target, RawResults raw,
                      std::span<const Check* const> witnesses) {
  if (!target.given.empty()) drop_repeats_of_example(raw.results, target.op);
  std::vector<Result> results = target.guessing_results;
  // The caller's own call comes first.
  results.insert(target.given.empty() ? results.end() : results.begin(),
                 std::make_move_iterator(raw.results.begin()),
                 std::make_move_iterator(raw.results.end()));
  annotate(target, results);

  std::vector<const Check*> checks = job_.checks;
  checks.insert(checks.end(), witnesses.begin(), witnesses.end());
  const bool whole = target.whole && !raw.has_gaps && job_.expansion.dtypes.empty();
  results = session_->judge(target.op, target.entry, whole, std::move(results), checks);
  std::erase_if(results, [&](const Result& result) {
    return std::ranges::count(witnesses, result.check, &Check::name) > 0;
  });
  note_smaller_samples(target, results);
  choose_what_to_shrink(target, results);
  publish(target, std::move(results));
}

void Conclusions::follow_up() {
  shrink();
  write_reproducers();
}

const Check* Conclusions::check_of(const Result& result) const {
  const auto found = std::ranges::find(job_.checks, result.check, &Check::name);
  return found == job_.checks.end() ? nullptr : *found;
}

void Conclusions::annotate(const Target& target, std::span<Result> results) const {
  for (Result& result : results) {
    for (Finding& finding : result.findings) {
      finding.rerun = rerun_ ? rerun_(result, check_of(result)) : "";
    }
  }
  show_guessed_inputs(target, job_.expansion, session_->pool_options(), results);
}

void Conclusions::publish(const Target& target, std::vector<Result> results) {
  const bool reproduces = session_->arguments().has(kRepro);
  Failures failures{.target = &target};
  for (Result& result : results) {
    result.candidate = target.candidate;
    if (reproduces && deserves_reproducer(result.verdict) && check_of(result) != nullptr) {
      failures.results.push_back(result);
    }
    session_->add(std::move(result));
  }
  if (!failures.results.empty()) to_reproduce_.push_back(std::move(failures));
}

// On the finding that stands for each cause. See Note [Shrinking an entry's sample].
void Conclusions::note_smaller_samples(const Target& target, std::vector<Result>& results) const {
  const PoolOptions& pool = session_->pool_options();
  if (target.entry == nullptr || pool.in_process) return;
  Failures failures{.target = &target};
  std::vector<Finding*> shown;
  for (const Cause& cause : causes_of(results)) {
    const auto& [result, finding] = cause.example();
    const auto start = std::ranges::find_if(cause.problems, [&](const Problem& problem) {
      return can_shrink_sample(target, *problem.result);
    });
    if (finding == nullptr || start == cause.problems.end()) continue;
    failures.results.push_back(result_with_only(*start));
    shown.push_back(&results[result - results.data()].findings[finding - result->findings.data()]);
  }
  if (shown.empty()) return;
  const UnitOutput output = run_isolated(for_searchers(pool), [&](Worker& worker) {
    describe_smaller_samples(failures, job_, pool, worker);
  });
  for (size_t i = 0; i < output.messages.size(); ++i) {
    if (!output.messages[i].empty()) shown[i]->notes.push_back({output.messages[i]});
  }
}

void Conclusions::choose_what_to_shrink(const Target& target, std::vector<Result> results) {
  const auto is_of_example = [&](const Result& result) {
    return !target.given.empty() && result.name == target.op;
  };
  std::erase_if(results, [&](const Result& result) {
    return !can_shrink_guess(target, result) && !is_of_example(result);
  });
  Failures failures{.target = &target};
  for (const Cause& cause : causes_of(results)) {
    if (is_of_example(*cause.example().result)) continue;
    failures.results.push_back(result_with_only(cause.example()));
  }
  if (!failures.results.empty()) to_shrink_.push_back(std::move(failures));
}

void Conclusions::shrink() {
  PoolOptions pool = session_->pool_options();
  if (pool.in_process) return;
  if (!job_.expansion.device.empty()) pool.units_per_worker = 1;
  WorkerPool workers(for_searchers(pool), [&](size_t unit, Worker& worker) {
    shrink_guesses(to_shrink_[unit], job_, pool, worker);
  });
  workers.run(0, to_shrink_.size(), [&](UnitOutput output) {
    Target& target = with_shrunk_cases_.emplace_back(*to_shrink_[output.unit].target);
    std::vector<Result>& results = output.results;
    std::erase_if(results, [&](const Result& result) {
      return !is_failure(result.verdict) || check_of(result) == nullptr;
    });
    annotate(target, results);
    ExpectationScope scope = scope_of(target.op, target.entry, job_.checks, job_.options);
    scope.whole = false;
    session_->excuse(scope, results);
    for (const Result& result : results) {
      if (!contains(target.guesses, result.sample)) target.guesses.push_back(result.sample);
    }
    publish(target, std::move(results));
    return true;
  });
}

void Conclusions::write_reproducers() {
  const Arguments& arguments = session_->arguments();
  const ReproducerContext context{.options = job_.options,
                                  .libraries = arguments.all(flags::kLoad)};
  WorkerPool pool(session_->pool_options(), [&](size_t unit, Worker& worker) {
    const Failures& failures = to_reproduce_[unit];
    for (const Case& test_case : make_cases(*failures.target, job_.expansion, worker)) {
      for (const Result& result : failures.results) {
        if (result.name != test_case.name) continue;
        worker.run({.name = result.name}, [&] {
          return tell_of_reproducer(write_reproducer(arguments.get(kRepro), test_case,
                                                     *check_of(result), result, context),
                                    worker);
        });
      }
    }
  });
  pool.run(0, to_reproduce_.size(), [&](const UnitOutput& output) {
    for (const std::string& line : output.messages) session_->out() << printable(line) << '\n';
    for (const Result& result : output.results) {
      if (result.check == kRefusedFile) {
        session_->add_input_error(result.reason);
      } else if (result.verdict != Verdict::Pass) {
        session_->out() << printable("No reproducer for " + result.name + ": " + result.reason)
                        << '\n';
      }
    }
    return true;
  });
}

}  // namespace cct
