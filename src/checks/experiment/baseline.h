#pragma once

#include <cct/result.h>

#include "checks/experiment/experiment.h"
#include "compare/witnesses.h"
#include "wrapper/referee.h"

namespace cct {

// An experiment on a sample, and the results of running it on plain tensors.
class Baseline {
 public:
  Baseline(ExperimentKind kind, const Subject& subject, const Sample& sample,
           Execution::Setup setup);

  // The check's result if the run did not get through every step, and otherwise nothing.
  const std::optional<Result>& failure() const { return failure_; }

  ExperimentKind kind() const { return kind_; }
  const Execution& execution() const { return execution_; }
  const Subject& subject() const { return execution_.subject(); }
  const Sample& sample() const { return execution_.sample(); }
  Experiment& experiment() { return *experiment_; }
  const std::vector<Step>& steps() const { return steps_; }
  const Tensors& results(size_t step) const { return results_.at(step); }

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
  Execution execution_;
  std::unique_ptr<Experiment> experiment_;
  std::vector<Step> steps_;
  std::vector<Tensors> results_;
  bool drew_random_numbers_ = false;
  std::optional<Obstacle> obstacle_;
  std::optional<Result> failure_;
};

}  // namespace cct
