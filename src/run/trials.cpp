#include "run/trials.h"

#include <ATen/ATen.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json_text.h"
#include "base/refusal.h"
#include "exec/conditions.h"
#include "exec/derivatives.h"
#include "exec/device.h"
#include "run/channel.h"
#include "run/run_case.h"
#include "run/safe_guesses.h"
#include "run/survey_trial.h"
#include "subject/codec.h"
#include "subject/settings.h"
#include "wrapper/referee.h"

namespace cct {
namespace {

constexpr double kSecondsForOneTrial = 10;

// Thousands of guesses are refused, and an operator may print a word on each.
void silence_this_process() {
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
}

// On a device, a call with new sizes may compile and tune its kernels first.
PoolOptions for_trials(PoolOptions pool, const Options& options) {
  const double most = device_of_samples(options).empty() ? kSecondsForOneTrial : kSecondsOnADevice;
  if (pool.timeout_seconds == 0 || pool.timeout_seconds > most) pool.timeout_seconds = most;
  pool.jobs = 1;
  return pool;
}

}  // namespace

struct Trials::Request {
  FixedText<size_t{64} * 1024> name;
  search::Trial trial = search::Trial::Whole;
  // A survey's allowance, with a failure on each line.
  std::optional<double> most_work{};
  FixedText<size_t{64} * 1024> failures;
  const Check* check = nullptr;  // In place of the trial.
};

Trials::Trials(const search::Origins& origins, Options options, PoolOptions pool)
    : origins_(&origins), options_(std::move(options)), pool_(for_trials(pool, options_)) {
  start_afresh();
  void* memory =
      mmap(nullptr, sizeof(Request), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  TORCH_CHECK(memory != MAP_FAILED, "cannot start a search: out of memory");
  request_ = new (memory) Request;
  options_.explain = false;
  options_.trace = nullptr;
  const Referee installed_once_for_all_workers;
}

Trials::~Trials() { munmap(request_, sizeof(Request)); }

void Trials::start_afresh() {
  workers_.emplace(pool_, [this](size_t /*unit*/, Worker& worker) { serve(worker); });
}

Case Trials::requested_guess() {
  const std::string_view name = request_->name.view();
  std::optional<Case> guess = std::exchange(tried_on_meta_, std::nullopt);
  if (!guess || guess->sample.name != name) guess = origins_->case_named(name, options_.seed);
  if (request_->check == nullptr && request_->trial == search::Trial::OnMeta) {
    tried_on_meta_ = guess;
  }
  return *std::move(guess);
}

std::optional<std::string> Trials::why_not_made(const Case& guess, c10::Device device) {
  if (loss_) return "an earlier call has left the device unusable";
  if (auto why = why_not_promised(guess, device)) return why;
  if (!pool_.in_process || pool_.owns_process || device.is_cpu() || cannot_ruin_a_device(guess))
    return std::nullopt;
  has_held_back_ = true;
  return std::string(kOnlySafeGuesses);
}

search::Outcome Trials::outcome_of(const Case& guess) const {
  if (!request_->most_work)
    return search::run_trial(guess, request_->trial, device_of_samples(options_));
  const search::Allowance allowance{
      *request_->most_work, absl::StrSplit(request_->failures.view(), '\n', absl::SkipEmpty())};
  return run_survey_trial(guess, request_->trial, allowance, options_);
}

void Trials::serve(Worker& worker) {
  if (!pool_.in_process && !std::exchange(is_silent_, true)) silence_this_process();
  const Case guess = requested_guess();
  const std::string named = device_of_samples(options_);
  const c10::Device device = named.empty() ? main_device(guess.sample) : c10::Device(named);
  const std::optional<std::string> why_not = why_not_made(guess, device);
  if (!why_not && !named.empty()) {
    open_device(device);
    worker.preparing({});  // The time that this takes is not the guess's.
  }
  if (request_->check != nullptr) {
    return worker.run({}, [&] {
      return why_not ? verdict_because(Verdict::NotApplicable, *why_not)
                     : run_case(guess, *request_->check, options_);
    });
  }
  search::Outcome outcome{.complaint = why_not.value_or("")};
  if (!why_not) {
    const absl::StatusOr<search::Outcome> made = catching([&] { return outcome_of(guess); });
    outcome = made.value_or(search::Outcome{.complaint = std::string(made.status().message())});
  }
  // A guess that takes the device down counts as one that kills its worker.
  if (const auto cause = why_not ? std::nullopt : why_lost(device)) {
    if (!pool_.in_process) worker.give_up(*cause);
    loss_ =
        with_device_lost({.name = guess.name, .sample = guess.sample.name}, *cause, "this call");
    outcome = {.complaint = *cause};
  }
  worker.send(to_bytes(to_json(outcome)));
}

UnitOutput Trials::ask(const std::string& name) {
  request_->name.assign(name);
  UnitOutput answer = workers_->run_one(0);
  TORCH_CHECK(!answer.results.empty() || !answer.messages.empty(), "the search was interrupted");
  return answer;
}

search::Outcome Trials::run(const std::string& name, search::Trial trial) {
  request_->trial = trial;
  request_->check = nullptr;
  UnitOutput answer = ask(name);
  search::Outcome outcome;
  if (answer.results.empty()) {
    from_json(parse_json(as_valid_utf8(std::move(answer.messages.front()))), outcome);
  } else if (answer.results.front().verdict == Verdict::Error) {
    outcome.complaint = answer.results.front().reason;  // No such tensors can be made.
  } else {
    outcome = search::outcome_of_death(answer.results.front());
  }
  return outcome;
}

search::Outcome Trials::run_metered(const std::string& name, search::Trial trial,
                                    const search::Allowance& allowance) {
  request_->most_work = allowance.most_work;
  request_->failures.assign(absl::StrJoin(allowance.failures, "\n"));
  search::Outcome outcome = run(name, trial);
  request_->most_work.reset();
  // Only a full comparison can say which side it was.
  if (!outcome.death.empty() && trial != search::Trial::Plain) outcome.complaint.clear();
  return outcome;
}

Result Trials::check(const std::string& name, const Check& check) {
  request_->check = &check;
  return ask(name).results.at(0);
}

std::optional<Result> Trials::death_of(const std::string& name) {
  if (pool_.in_process) return std::nullopt;
  request_->trial = search::Trial::Fatal;
  request_->check = nullptr;
  start_afresh();
  const UnitOutput answer = ask(name);
  return answer.results.empty() ? std::nullopt : std::optional(answer.results.front());
}

bool can_work_in_a_fork(const std::string& device) {
  const auto differentiate = [&](Worker& /*worker*/) {
    if (!device.empty()) open_device(device);
    const StandardConditions conditions;
    const at::Tensor x = at::ones({}).requires_grad_();
    vjp(x * 2, x, [&](size_t /*output*/) { return x.detach(); }, /*create_graph=*/false);
  };
  return run_isolated({}, differentiate).results.empty();
}

PoolOptions for_searchers(PoolOptions pool) {
  pool.timeout_seconds = 0;
  return pool;
}

}  // namespace cct
