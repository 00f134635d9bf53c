#pragma once

#include <cct/options.h>

#include "checks/compliance/dependence.h"
#include "checks/compliance/permutations.h"
#include "checks/experiment/baseline.h"
#include "compare/judge.h"
#include "intercept/observer.h"
#include "wrapper/referee.h"

namespace cct {

// An observer of wrapped runs, which is also told where each step begins and ends.
class StepObserver : public Observer {
 public:
  virtual void begin_step(const Step& step, const Tensors& tensors) = 0;
  virtual void end_step() {}
};

// A violation, and the step that it happened in.
struct Fault {
  Violation violation{};
  size_t step = 0;
};

// Runs an experiment under one permutation after another.
class PermutationRuns {
 public:
  PermutationRuns(Baseline& plain, Referee& referee, const Options& options, bool reuse);

  // Runs the steps whose slots differ from the last permutation's, and all after them. For the
  // others, what they did last time stands. `permutation` may be `kModeRun`.
  std::vector<Fault> run(const Permutation& permutation);

  // Runs every step, watched by `observer` and with no trap.
  std::vector<Fault> rerun(const Permutation& permutation, StepObserver& observer);

  // The faults of the permutation that is running, so far.
  std::vector<Fault> interrupt();
  const Permutation& current() const { return current_; }

  // Why a difference was let go although it could not be told from a fault. Empty if none was.
  const std::string& doubt() const { return doubt_; }

 private:
  struct Outcome {
    std::string letters{};
    std::vector<Violation> violations{};
    bool stopped = false;  // It threw or came out wrong, so the next step has nothing to go on.
  };

  void run_from(size_t first);
  Outcome run_step(size_t step, std::string_view letters);
  Tensors run_unjudged(Baseline& other, size_t step, Tensors tensors) const;
  void compare(size_t step, const Tensors& results, Outcome& outcome);
  std::function<void()> quietly();
  void look_behind_stand_in();
  void drop_chance_mismatch();
  std::string_view letters_of(size_t step) const;
  bool has_symptom() const;
  std::vector<Fault> faults() const;

  Baseline& plain_;
  Referee& referee_;
  Judge judge_;
  Dependence dependence_;
  std::string doubt_;
  Referee::Settings settings_;
  std::unique_ptr<StepObserver> tracer_;
  StepObserver* observer_ = nullptr;
  Permutation current_;
  Permutation letters_;
  bool under_mode_ = false;
  std::vector<Outcome> outcomes_;
  std::ostream* trace_;
};

}  // namespace cct
