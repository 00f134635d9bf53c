#include "checks/experiment/baseline.h"

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/autograd_kernel.h"
#include "exec/absence.h"
#include "exec/autocast.h"
#include "exec/breadcrumbs.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct {
namespace {

Result result_of(const Obstacle& obstacle) {
  if (obstacle.kind != Obstacle::Kind::NoAutogradKernel) {
    return verdict_because(Verdict::NotApplicable, obstacle.reason);
  }
  return {.verdict = Verdict::Violation, .findings = {no_autograd_kernel(obstacle.reason)}};
}

Result forward_throws(const std::exception& error) {
  return verdict_because(Verdict::Error, "the plain forward run throws: " + message_of(error));
}

std::string fix_for_throw(std::string_view message) {
  if (says(message, TorchError::NoBackwardMethod)) {
    return advice("error/no_backward");
  }
  if (says(message, TorchError::WritesLeaf)) {
    return advice("error/writes_leaf");
  }
  if (says(message, TorchError::OverwroteSavedTensor)) return advice("error/overwrote_saved");
  return advice("error/derivative");
}

Result derivative_throws(const std::string& phase, const std::exception& error,
                         const Violation& thrown) {
  Result result = verdict_because(
      Verdict::Error, absl::StrCat("the plain ", phase, " run throws: ", message_of(error)));
  result.findings.push_back({
      .rule = std::string(to_string(Verdict::Error)),
      .message = absl::StrCat("The plain ", phase, " run throws: ", message_of(error)),
      .phase = phase,
      .node = thrown.node,
      .frames = resolve_stack(thrown.stack),
      .fix = fix_for_throw(message_of(error)),
  });
  return result;
}

// Each step's results, with their positions as names.
Steps numbered(const std::vector<Tensors>& results) {
  Steps steps(results.size());
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const at::Tensor& result : results[step]) {
      steps[step].push_back({std::to_string(steps[step].size()), result});
    }
  }
  return steps;
}

}  // namespace

Baseline::Baseline(ExperimentKind kind, const Subject& subject, const Sample& sample,
                   Execution::Setup setup, const Given& instead)
    : kind_(kind),
      execution_(subject, sample, std::move(setup)),
      experiment_(make_experiment(kind, execution_)) {
  failure_ = run_first_time(instead);
}

Tensors Baseline::run_step(size_t step, Tensors tensors) {
  if (step == 0) execution_.rewind();
  return experiment_->run(step, std::move(tensors));
}

Given Baseline::given() const {
  Given given(steps_.size());
  for (size_t step = 0; step < steps_.size(); ++step) {
    for (const Slot& slot : steps_[step].slots) given[step].push_back(slot.tensor);
  }
  return given;
}

std::vector<Tensors> Baseline::run_on(const Given& given, const RunStep& run) {
  std::vector<Tensors> results;
  results.reserve(given.size());
  for (size_t step = 0; step < given.size(); ++step) {
    results.push_back(copy_results(run(*this, step, copy_tensors(given[step]))));
  }
  return results;
}

Tensors Baseline::run_up_to(size_t last, const Given& given) {
  for (size_t step = 0; step < last; ++step) run_step(step, copy_tensors(given[step]));
  return run_step(last, copy_tensors(given[last]));
}

Steps Baseline::numbered_results() const { return failure_ ? Steps{} : numbered(results_); }

Reruns Baseline::reruns(Given given, const RunStep& candidate) const {
  if (given.empty()) given = this->given();
  // Every run that is held to this one draws the same numbers, so other seeds excuse nothing.
  const auto rerun = [this, given = std::move(given)](const RunStep& run,
                                                      const Execution::Setup& setup) {
    const TensorChange change = setup.widening_and_move();
    Given tensors = given;
    for (Tensors& step : tensors) std::ranges::transform(step, step.begin(), change);
    Baseline other(kind_, subject(), sample(),
                   {.seed = setup.seed,
                    .widened = setup.widened,
                    .numbers = execution_.setup().numbers,
                    .change_state = setup.change_state,
                    .writes_like = &execution_},
                   tensors);
    tensors.resize(other.results_.size());
    return numbered(run ? other.run_on(tensors, run) : other.results_);
  };
  const auto again = [&](const RunStep& run) {
    return run_again(execution_.setup(), std::bind_front(rerun, run));
  };
  return {.reference = again(nullptr),
          .candidate = candidate ? again(candidate) : nullptr,
          .may_be_random = subject().may_be_random(),
          .drew_random_numbers = drew_random_numbers_};
}

bool Baseline::lacks_derivative() const {
  return failure_ && failure_->verdict == Verdict::NotApplicable &&
         failure_->reason.starts_with("no such derivative");
}

std::optional<Result> Baseline::run_first_time(const Given& instead) {
  leave_breadcrumb("plain forward");
  Referee witness;  // It sees where an exception is thrown.
  witness.begin({.stacks = true});
  const StackBase base;
  try {
    execution_.find_writes();
  } catch (const std::exception& error) {
    return forward_throws(error);
  }
  for (size_t step = 0; step < (instead.empty() ? experiment_->step_count() : instead.size());
       ++step) {
    std::variant<Step, Obstacle> planned = experiment_->plan(step);
    if (const auto* obstacle = std::get_if<Obstacle>(&planned)) {
      obstacle_ = *obstacle;
      return result_of(*obstacle);
    }
    const Step& next = steps_.emplace_back(std::get<Step>(std::move(planned)));
    leave_breadcrumb("plain " + next.phase);
    try {
      results_.push_back(copy_results(
          run_step(step, instead.empty() ? copy_slots(next.slots) : copy_tensors(instead[step]))));
    } catch (const std::exception& error) {
      return failure_of(next.phase, error, witness.origin_of(error));
    }
    drew_random_numbers_ = drew_random_numbers_ || execution_.drew_random_numbers();
  }
  return std::nullopt;
}

Result Baseline::failure_of(const std::string& phase, const std::exception& error,
                            const Violation& thrown) {
  if (kind_ == ExperimentKind::Operator) return forward_throws(error);
  const bool is_forward = steps_.size() == 1;
  try {
    if (is_forward && subject().schema() != nullptr) execution_.call(execution_.fresh_inputs());
  } catch (const std::exception& forward_error) {
    return forward_throws(forward_error);
  }
  // LibTorch gives every in-place form its functional one's formula, whether or not that can work.
  if (subject().schema() != nullptr && subject().schema()->is_mutable() &&
      !is_users(subject().name()) && says(message_of(error), TorchError::OverwroteSavedTensor)) {
    return verdict_because(Verdict::NotApplicable,
                           "no such derivative: the operator overwrites what its formula needs");
  }
  // A first derivative was asked for, and a method that is missing is more often misspelled.
  const bool is_oversight =
      steps_.size() == 2 && says(message_of(error), TorchError::NoBackwardMethod);
  if (is_forward ? forward_declares_no_derivative(error)
                 : backward_declares_no_derivative(error) && !is_oversight) {
    return verdict_because(Verdict::NotApplicable, "no such derivative: " + message_of(error));
  }
  // PyTorch makes a tangent for each argument of a Function before it looks for a jvp.
  if (is_forward && message_of(error).ends_with("(NotImplementedError)") &&
      stack_has_function(thrown.stack, "__torch_dispatch__")) {
    return verdict_because(Verdict::NotApplicable,
                           "a tensor subclass lacks what forward AD needs: " + message_of(error));
  }
  Result result = derivative_throws(phase, error, thrown);
  if (!is_forward && (sample().autocast || autocast_on(execution_.device().type())) &&
      says(message_of(error), TorchError::MixedDtypes))
    result.findings.front().fix = advice("autocast_throws/backward");
  return result;
}

}  // namespace cct
