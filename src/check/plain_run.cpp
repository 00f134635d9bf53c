#include "check/plain_run.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "core/breadcrumbs.h"
#include "core/checks.h"
#include "core/text.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

Result result_of(const Obstacle& obstacle) {
  if (obstacle.kind == Obstacle::Kind::NothingToDifferentiate) {
    return verdict_because(Verdict::NotApplicable, obstacle.reason);
  }
  return {
      .verdict = Verdict::Violation,
      .findings = {{
          .rule = std::string(rules::kNoAutogradKernel),
          .message = "An operator in the graph has a backend kernel but no autograd kernel, so "
                     "its output requires grad and no gradient comes back, with any tensors.",
          .at = "autograd fallback",
          .phase = obstacle.reason,
          .node = "WarnNotImplemented",
          .fix = "register a torch::autograd::Function for it on the Autograd key. If it has no "
                 "derivative, register torch::autograd::autogradNotImplementedFallback() there.",
      }}};
}

Result forward_throws(const std::exception& error) {
  return verdict_because(Verdict::Error, "the plain forward run throws: " + message_of(error));
}

// A later step, or the subject itself, may write what a step has returned.
Tensors snapshot(const Tensors& tensors) {
  Tensors copies = tensors;
  for (at::Tensor& tensor : copies) {
    if (tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested()) {
      tensor = copy_tensors(tensor).front();
    }
  }
  return copies;
}

}  // namespace

PlainRun::PlainRun(ExperimentKind kind, const Subject& subject, Sample sample, uint64_t seed,
                   const Change& change)
    : kind_(kind),
      subject_(subject),
      sample_(std::move(sample)),
      seed_(seed),
      generator_(seed),
      instance_(subject.instantiate(at::kCPU, main_dtype(sample_))) {
  std::vector<NamedTensor> state = instance_->state();
  if (change) {
    for (NamedTensor& item : state) item.tensor = change(item.tensor);
  }
  inputs_ = std::make_unique<Inputs>(subject, sample_, state);
  experiment_ = make_experiment(kind, {*inputs_, *instance_, sample_, seed});
  failure_ = run_first_time();
}

Tensors PlainRun::run_step(size_t step, Tensors tensors) {
  generator_.rewind();
  return experiment_->run(step, std::move(tensors));
}

std::vector<Tensors> PlainRun::repeat() {
  std::vector<Tensors> results;
  results.reserve(steps_.size());
  for (size_t step = 0; step < steps_.size(); ++step) {
    results.push_back(snapshot(run_step(step, copy_slots(steps_[step].slots))));
  }
  return results;
}

std::optional<Result> PlainRun::run_first_time() {
  leave_breadcrumb("plain forward");
  try {
    if (subject_.schema() == nullptr) inputs_->mark_written(*instance_);
  } catch (const std::exception& error) {
    return forward_throws(error);
  }
  for (size_t step = 0; step < experiment_->step_count(); ++step) {
    std::variant<Step, Obstacle> planned = experiment_->plan(step);
    if (const auto* obstacle = std::get_if<Obstacle>(&planned)) return result_of(*obstacle);
    const Step& next = steps_.emplace_back(std::get<Step>(std::move(planned)));
    leave_breadcrumb("plain " + next.phase);
    try {
      results_.push_back(snapshot(run_step(step, copy_slots(next.slots))));
    } catch (const std::exception& error) {
      return failure_of(next.phase, error);
    }
    drew_random_numbers_ = drew_random_numbers_ || generator_.was_used();
  }
  return std::nullopt;
}

Result PlainRun::failure_of(const std::string& phase, const std::exception& error) {
  if (kind_ == ExperimentKind::Operator) return forward_throws(error);
  try {
    if (steps_.size() == 1 && subject_.schema() != nullptr) {
      inputs_->call(*instance_, inputs_->copies());
    }
  } catch (const std::exception& forward_error) {
    return forward_throws(forward_error);
  }
  if (subject_.schema() != nullptr && subject_.schema()->is_mutable() &&
      absl::StrContains(message_of(error), "modified by an inplace operation")) {
    return verdict_because(Verdict::NotApplicable,
                           "no such derivative: the operator overwrites what its formula needs");
  }
  return plain_derivative_failed(phase, error);
}

}  // namespace cct
