#include "session.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <iostream>

#include "common_flags.h"
#include "console.h"
#include "core/checks.h"
#include "core/settings.h"
#include "core/text.h"
#include "report_files.h"

namespace cct::cli {
namespace {

constexpr int kExitSignalled = 128;  // Plus the signal, as shells have it.

// In a worker, since asking after a device may start a runtime that does not survive a fork.
void validate(const std::vector<const Check*>& checks, const Options& options, PoolOptions pool) {
  pool = {.timeout_seconds = std::max(pool.timeout_seconds, PoolOptions{}.timeout_seconds)};
  const UnitOutput output = run_isolated(pool, [&](Worker& worker) {
    for (const Check* check : checks) {
      worker.preparing({.check = check->name()});
      check->validate(options);
    }
  });
  if (output.results.empty()) return;
  const Result& refusal = output.results[0];
  throw UsageError(absl::StrCat("the check '", refusal.check, "' cannot run: ", refusal.reason));
}

}  // namespace

struct Session::State {
  explicit State(Arguments given)
      : arguments(std::move(given)), console(arguments), files(arguments) {}

  InterruptScope interrupts;
  Arguments arguments;
  Console console;
  ReportFiles files;
  Options options = read_options(arguments);
  PoolOptions pool = read_pool_options(arguments);
  std::vector<const Check*> checks;
  std::vector<Expectation> expectations;
  Report report{.torch = torch_version(), .seed = options.seed, .shard = read_shard(arguments)};
};

Session::Session(const Arguments& arguments, const std::vector<std::string>& default_checks)
    : state_(std::make_unique<State>(arguments)) {
  Options& options = state_->options;
  if (options.checks.empty()) options.checks = default_checks;
  state_->checks = require(find_checks(options.checks));
  if (arguments.has("trace")) options.trace = &(out() << std::unitbuf);

  if (arguments.has("expect")) {
    ExpectationList list = read_expectation_files(arguments.all("expect"));
    if (list.lines.empty() && !list.errors.empty()) {
      std::for_each(list.errors.begin(), list.errors.end() - 1,
                    [&](const std::string& error) { add_input_error(error); });
      throw UsageError(list.errors.back());
    }
    for (std::string& error : list.errors) add_input_error(std::move(error));
    state_->expectations = std::move(list.lines);
  }
  validate(state_->checks, options, state_->pool);
}

Session::~Session() = default;

const Options& Session::options() const { return state_->options; }
const PoolOptions& Session::pool_options() const { return state_->pool; }
const std::vector<const Check*>& Session::checks() const { return state_->checks; }
const std::vector<Expectation>& Session::expectations() const { return state_->expectations; }
Report& Session::report() { return state_->report; }
std::ostream& Session::out() { return state_->console.out(); }

bool Session::in_shard(size_t number) const {
  const Shard& shard = state_->report.shard;
  return std::cmp_equal(number % shard.count, shard.index - 1);
}

std::string Session::rerun_flags() const { return repeat_verdict_flags(state_->arguments); }

void Session::run(size_t count, WorkerPool::Work work,
                  const std::function<bool(UnitOutput&)>& inspect) {
  WorkerPool pool(state_->pool, std::move(work));
  const bool complete = pool.run(0, count, [&](UnitOutput output) {
    const bool go_on = !inspect || inspect(output);
    for (Result& result : output.results) add(std::move(result));
    state_->console.show_progress(output.unit + 1, count);
    return go_on;
  });
  if (!complete) state_->report.complete = false;
}

void Session::add(Result result) {
  const ExpectationScope scope{.op = result.op,
                               .checks = {result.check},
                               .whole = false,
                               .device = device_type_of(options())};
  std::vector<Result> results;
  results.push_back(std::move(result));
  apply_expectations(scope, state_->expectations, results);
  for (Result& judged : results) add_judged(std::move(judged));
}

void Session::add_judged(Result result) {
  state_->console.show(result);
  state_->report.results.push_back(std::move(result));
}

void Session::add_input_error(std::string error) {
  std::vector<std::string>& errors = state_->report.input_errors;
  if (!errors.empty() && errors.back() == error) return;
  state_->console.show_input_error(error);
  errors.push_back(std::move(error));
}

void Session::show_progress(const std::function<std::string()>& describe) {
  state_->console.show_progress(describe);
}

int Session::finish(std::string_view summary) {
  Report& report = state_->report;
  const int signal = InterruptScope::signal();
  if (signal != 0) report.complete = false;
  // The files first: a closed pipe may end the process as it prints.
  const bool written = state_->files.write(report);
  if (summary.empty()) {
    state_->console.show_summary(report);
  } else {
    out() << summary << std::flush;
  }
  if (signal != 0) return kExitSignalled + signal;
  return written ? exit_status(report) : kExitUsage;
}

}  // namespace cct::cli
