#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "exec/execution.h"

namespace cct {

// One call within an experiment, such as the forward or the backward.
struct Step {
  std::string phase{};
  // What it is given. Each run gets copies of these, some of them wrapped.
  std::vector<Slot> slots{};
  // The slots from here on are the tangents of those before.
  std::optional<size_t> first_tangent{};
  // For a backward, which result of the step before each slot is the gradient of.
  std::vector<size_t> gradient_of{};
};

// Why an experiment cannot take its next step.
struct Obstacle {
  enum class Kind : uint8_t { NothingToDifferentiate, NoSuchDerivative, NoAutogradKernel };

  Kind kind = Kind::NothingToDifferentiate;
  std::string reason{};
};

// What a compliance check computes, as a chain of steps that knows nothing of wrappers. A step may
// be run again and again on what the steps before it last produced.
class Experiment {
 public:
  explicit Experiment(Execution& execution) : execution_(execution) {}
  virtual ~Experiment() = default;

  virtual size_t step_count() const { return 1; }

  // Describes a step. The steps before it have just been run on plain tensors.
  virtual std::variant<Step, Obstacle> plan(size_t step) = 0;

  // Runs a step on one tensor for each of its slots, and returns what is to be compared.
  virtual Tensors run(size_t step, Tensors tensors) = 0;

  // The names of the tensors that the step returns: by default the outputs, and then the inputs.
  virtual std::vector<std::string> names(size_t step) const;

 protected:
  Execution& execution_;
};

enum class ExperimentKind : uint8_t { Operator, Backward, ForwardAd, DoubleBackward };

std::unique_ptr<Experiment> make_gradient_experiment(Execution& execution, size_t order);
std::unique_ptr<Experiment> make_experiment(ExperimentKind kind, Execution& execution);

}  // namespace cct
