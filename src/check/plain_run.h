#pragma once

#include <cct/result.h>

#include "check/experiment.h"
#include "compare/witnesses.h"
#include "core/random.h"
#include "wrapper/referee.h"

namespace cct {

// An experiment on a sample, with all that it needs, and the results of running it on plain
// tensors.
class PlainRun {
 public:
  using Change = std::function<at::Tensor(const at::Tensor&)>;

  // `change` is applied to the subject's state.
  PlainRun(ExperimentKind kind, const Subject& subject, Sample sample, uint64_t seed,
           const Change& change = nullptr);
  PlainRun(const PlainRun&) = delete;
  PlainRun& operator=(const PlainRun&) = delete;
  ~PlainRun() = default;

  // The check's result if the run did not get through every step, and otherwise nothing.
  const std::optional<Result>& failure() const { return failure_; }

  ExperimentKind kind() const { return kind_; }
  const Subject& subject() const { return subject_; }
  const Sample& sample() const { return sample_; }
  uint64_t seed() const { return seed_; }
  const Inputs& inputs() const { return *inputs_; }
  Experiment& experiment() { return *experiment_; }
  const std::vector<Step>& steps() const { return steps_; }
  const Tensors& results(size_t step) const { return results_.at(step); }
  bool drew_random_numbers() const { return drew_random_numbers_; }

  // Why it stopped, unless that was an exception.
  const std::optional<Obstacle>& obstacle() const { return obstacle_; }

  // Runs a step from the same state of the generator every time.
  Tensors run_step(size_t step, Tensors tensors);

  // Runs every step on plain tensors again, and returns the results of each.
  std::vector<Tensors> repeat();

  // Each step's results under their positions as names, or no steps if the run failed.
  Steps numbered_results() const;

  // Further runs like this one, for a judge. They refer to this one.
  Reruns reruns() const;

 private:
  std::optional<Result> run_first_time();
  Result failure_of(const std::string& phase, const std::exception& error, const Violation& thrown);

  ExperimentKind kind_;
  const Subject& subject_;
  Sample sample_;
  uint64_t seed_;
  GeneratorScope generator_;
  std::unique_ptr<Instance> instance_;
  std::unique_ptr<Inputs> inputs_;
  std::unique_ptr<Experiment> experiment_;
  std::vector<Step> steps_;
  std::vector<Tensors> results_;
  bool drew_random_numbers_ = false;
  std::optional<Obstacle> obstacle_;
  std::optional<Result> failure_;
};

}  // namespace cct
