#pragma once

#include <cct/result.h>

#include "checks/experiment/experiment.h"
#include "compare/witnesses.h"
#include "wrapper/referee.h"

namespace cct {

// A tensor for each slot of each step.
using Given = std::vector<Tensors>;

// An experiment on a sample, and the results of running it on plain tensors.
class Baseline {
 public:
  // The results are of a run on `instead`, if that is not empty.
  Baseline(ExperimentKind kind, const Subject& subject, const Sample& sample,
           Execution::Setup setup, const Given& instead = {});

  // The check's result if the run did not get through every step, and otherwise nothing.
  const std::optional<Result>& failure() const { return failure_; }

  ExperimentKind kind() const { return kind_; }
  const Execution& execution() const { return execution_; }
  const Subject& subject() const { return execution_.subject(); }
  const Sample& sample() const { return execution_.sample(); }
  Experiment& experiment() { return *experiment_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Tensors>& results() const { return results_; }
  const Tensors& results(size_t step) const { return results_.at(step); }

  bool drew_random_numbers() const { return drew_random_numbers_; }

  // Why it stopped, unless that was an exception.
  const std::optional<Obstacle>& obstacle() const { return obstacle_; }

  // Whether it stopped at a derivative that is declared not to exist.
  bool lacks_derivative() const;

  // The forward draws the same random numbers every time, and a backward those that follow.
  Tensors run_step(size_t step, Tensors tensors);

  // The slots' own tensors, which must not be written.
  Given given() const;

  using RunStep = std::function<Tensors(Baseline& baseline, size_t step, Tensors tensors)>;

  // Runs every step on copies of these tensors, and returns the results of each.
  std::vector<Tensors> run_on(const Given& given, const RunStep& run = &Baseline::run_step);
  std::vector<Tensors> repeat() { return run_on(given()); }

  // Runs the steps as far as `last`, and returns that one's very results, which are no copies.
  Tensors run_up_to(size_t last, const Given& given);

  // Each step's results under their positions as names, or no steps if the run failed.
  Steps numbered_results() const;

  // Further runs like this one, or like one on `given`, for a judge. They refer to this one.
  // `candidate` runs one step of the other side, on a baseline that is made for the purpose.
  Reruns reruns(Given given = {}, const RunStep& candidate = nullptr) const;

 private:
  std::optional<Result> run_first_time(const Given& instead);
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
