#include "pipeline/session.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "base/text.h"
#include "checks/dynamo/dynamo.h"
#include "checks/dynamo/flags.h"
#include "checks/subclass/classes.h"
#include "pipeline/last_resort.h"
#include "run/trials.h"
#include "run/unchecked.h"
#include "subject/checks.h"
#include "subject/settings.h"
#include "subject/severity.h"

namespace cct {

std::vector<Flag> with_session_flags(std::vector<Flag> own) {
  return std::move(own) + options_table() + report_flags();
}

std::vector<Flag> without_leniency(std::vector<Flag> all) {
  std::erase_if(all, [](const Flag& flag) {
    return flag.name == flags::kEffort.name || flag.name == flags::kFailOnPytorch.name ||
           flag.name == flags::kFailOn.name;
  });
  return all;
}

struct Session::State {
  State(Arguments given, std::ostream& trace)
      : arguments(std::move(given)), options(read_options(arguments, trace)) {}

  Arguments arguments;
  Options options;
  PoolOptions pool = read_pool_options(arguments);
  std::vector<const Check*> checks;
  std::vector<Expectation> expectations;
  std::optional<ExpectationUpdate> update;
  Report report = blank_report(arguments);  // Changed only under `hold_reports`.
};

Session::Session(const Arguments& arguments, Audience& audience,
                 const std::vector<std::string>& default_checks, Validation validation)
    : state_(std::make_shared<State>(arguments, audience.out())), audience_(&audience) {
  set_last_resort([state = state_] { write_reports(state->arguments, state->report); });
  Options& options = state_->options;
  if (options.checks.empty()) options.checks = default_checks;
  std::vector<std::string> names = options.checks;
  const auto has_reference = [](const OpInfo& entry) { return entry.reference != nullptr; };
  if (names.empty() && std::ranges::any_of(Registry::global().entries(), has_reference)) {
    names = default_check_names();
    names.emplace_back(kReferenceCheck);
  }
  state_->checks = require(find_checks(names));
  refuse_idle_flags(arguments, state_->checks);

  // A project's tests share one file, and each imports only some of its operators.
  const UnknownNames unknown =
      arguments.are_keywords() ? UnknownNames::KeepOperators : UnknownNames::Refuse;
  ExpectationList list = read_expectation_files(arguments.all(flags::kExpect), unknown);
  if (list.lines.empty() && !list.errors.empty()) {
    std::for_each(list.errors.begin(), list.errors.end() - 1,
                  [&](const std::string& error) { add_input_error(error); });
    refuse(list.errors.back());
  }
  for (const std::string& error : list.errors) add_input_error(error);
  state_->expectations = list.lines;
  state_->update = open_expectation_update(arguments, std::move(list), unknown);
  // Here, or each worker would import it.
  if (arguments.has(kSubclassFlag)) subclass::class_of(options);
  do_without_workers_if_need_be();
  if (uses_torch_compile(options)) expect_compiling(compiler_name_of(options));
  if (validation == Validation::BySession) validate(state_->checks, options);
}

Session::~Session() = default;

const Arguments& Session::arguments() const { return state_->arguments; }
const Options& Session::options() const { return state_->options; }
const PoolOptions& Session::pool_options() const { return state_->pool; }
const std::vector<const Check*>& Session::checks() const { return state_->checks; }
const std::vector<Expectation>& Session::expectations() const { return state_->expectations; }
const Report& Session::report() const { return state_->report; }
std::ostream& Session::out() { return audience_->out(); }

Report Session::report_for(int status) const {
  const Report& report = state_->report;
  if (!report.input_errors.empty()) refuse(absl::StrJoin(report.input_errors, "\n"));
  if (status == kExitUsage && report.complete) refuse("a report could not be written.");
  return report;
}

// Workers are forks, and none takes along a device that a library has started while it was loaded.
void Session::do_without_workers_if_need_be() {
  const Arguments& arguments = state_->arguments;
  const std::string device = device_of_samples(state_->options);
  const bool may_have_started = arguments.has(flags::kImport) ||
                                subclass::is_in_python(state_->options) ||
                                (arguments.has(flags::kLoad) && !device.empty());
  if (state_->pool.in_process || arguments.are_keywords() || !may_have_started ||
      can_work_in_a_fork(device))
    return;
  state_->pool.in_process = state_->pool.owns_process = true;
  state_->pool.jobs = 1;
  out()
      << "NOTE No fork of this process can work, as when a library starts a device while it is "
         "loaded. So cct checks with no workers: a crash will end the run, and no timeout holds.\n";
}

void Session::expect_compiling(const std::string& backend) {
  within([&] { dynamo()->warm_up(backend); }, state_->arguments.spell("compiler"), " ", backend);
  if (!state_->arguments.has(flags::kTimeout)) state_->pool.timeout_seconds = kSecondsToCompile;
}

// In a worker, since asking after a device or a compiler may start a runtime that does not survive
// a fork.
void Session::validate(const std::vector<const Check*>& checks, const Options& options) const {
  const double seconds = std::max(state_->pool.timeout_seconds, PoolOptions{}.timeout_seconds);
  const bool is_harmless =
      device_type_of(options).empty() && std::ranges::all_of(checks, [](const Check* check) {
        return contains(default_check_names(), check->name());
      });
  const UnitOutput output =
      run_isolated({.timeout_seconds = seconds, .in_process = is_harmless}, [&](Worker& worker) {
        for (const Check* check : checks) {
          worker.preparing({.check = check->name()});
          check->validate(options);
        }
      });
  if (output.results.empty()) return;
  const Result& refusal = output.results[0];
  refuse("the check '", refusal.check, "' cannot run: ", refusal.reason);
}

void Session::set_selection(std::string selection) {
  const auto held = hold_reports();
  state_->report.selection = std::move(selection);
}

bool Session::in_shard(size_t number) const {
  const Shard& shard = state_->report.shard;
  return std::cmp_equal(number % shard.count, shard.index - 1);
}

void Session::run(size_t count, WorkerPool::Work work,
                  const std::function<void(UnitOutput)>& receive,
                  std::function<bool(size_t unit)> is_isolated) {
  WorkerPool pool(state_->pool, std::move(work));
  if (is_isolated) pool.isolate(std::move(is_isolated));
  size_t done = 0;
  pool.watch([&](const ItemName& item) {
    audience_->show_progress(done, count, absl::StrCat(item.op, ": ", item.check));
  });
  pool.run(0, count, [&](UnitOutput output) {
    done = output.unit + 1;
    receive(std::move(output));
    audience_->show_progress(done, count, "");
    return true;
  });
}

std::vector<Result> Session::judge(const std::string& op, const OpInfo* entry, bool whole,
                                   std::vector<Result> results) {
  return judge(op, entry, whole, std::move(results), checks());
}

std::vector<Result> Session::judge(const std::string& op, const OpInfo* entry, bool whole,
                                   std::vector<Result> results,
                                   std::span<const Check* const> checks) {
  // An interruption may have kept the conclusive results from coming.
  const bool finished = InterruptScope::signal() == 0;
  for (const Check* check : checks) {
    if (finished) add_if_unchecked(op, entry, *check, options(), results);
  }
  ExpectationScope scope = scope_of(op, entry, checks, options());
  scope.whole = scope.whole && whole && finished;
  if (state_->update) state_->update->learn(scope, results);
  excuse(scope, results);
  return results;
}

void Session::excuse(const ExpectationScope& scope, std::vector<Result>& results) const {
  apply_expectations(scope, expectations(), results);
  for (Result& result : results) {
    assign_severities(result);
    apply_fail_on(options(), result);
  }
}

std::vector<Result> Session::judge_unclaimed(const std::vector<std::string>& ops) {
  const ExpectationScope scope = scope_of("", nullptr, checks(), options());
  if (!scope.whole || InterruptScope::signal() != 0) return {};
  if (state_->update) state_->update->learn_unclaimed(ops, scope.checks);
  return unclaimed_expectations(expectations(), ops, scope.checks);
}

void Session::add(Result result) {
  audience_->show(result);
  add_quietly(std::move(result));
}

void Session::add_quietly(Result result) {
  assign_severities(result);
  const auto held = hold_reports();
  state_->report.results.push_back(std::move(result));
}

void Session::add_input_error(std::string error) {
  std::vector<std::string>& errors = state_->report.input_errors;
  if (!errors.empty() && errors.back() == error) return;
  audience_->show_input_error(error);
  const auto held = hold_reports();
  errors.push_back(std::move(error));
}

void Session::show_progress(const std::function<std::string()>& describe) {
  audience_->show_progress(describe);
}

int Session::finish(std::string_view summary) {
  Report& report = state_->report;
  auto held = hold_reports();
  report.complete = InterruptScope::signal() == 0;
  // The files first: a closed pipe may end the process as it prints.
  const bool written = write_reports(state_->arguments, report, state_->update);
  held.unlock();
  if (summary.empty()) {
    audience_->show_summary(report);
  } else {
    out() << summary << std::flush;
  }
  return written ? exit_status(report) : kExitUsage;
}

}  // namespace cct
