#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/slots.h"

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
  virtual ~Experiment() = default;

  virtual size_t step_count() const = 0;

  // Describes a step. The steps before it have just been run on plain tensors.
  virtual std::variant<Step, Obstacle> plan(size_t step) = 0;

  // Runs a step on one tensor for each of its slots, and returns what is to be compared.
  virtual Tensors run(size_t step, Tensors tensors) = 0;

  // The names of the tensors that the step last returned.
  virtual std::vector<std::string> names(size_t step) const = 0;
};

// What an experiment is made from. It keeps references to all three.
struct Materials {
  const Inputs& inputs;
  Instance& instance;
  const Sample& sample;
  uint64_t seed = 0;
};

enum class ExperimentKind : uint8_t { Operator, Backward, ForwardAd, DoubleBackward };

std::unique_ptr<Experiment> make_forward_experiment(const Materials& materials);
std::unique_ptr<Experiment> make_tangent_experiment(const Materials& materials);
std::unique_ptr<Experiment> make_gradient_experiment(const Materials& materials, size_t order);
std::unique_ptr<Experiment> make_experiment(ExperimentKind kind, const Materials& materials);

// Calls the subject, and keeps its outputs and then its inputs, which it may have written.
class ForwardCall {
 public:
  explicit ForwardCall(const Materials& materials) : materials_(materials) {}

  void run(Tensors inputs);

  const Tensors& tensors() const { return tensors_; }
  std::vector<std::string> names() const;

  // Which of `tensors` a gradient can come back through: the outputs in use, and the written
  // inputs that are not among the outputs.
  std::vector<size_t> results() const;

 private:
  Materials materials_;
  Stack outputs_;
  Tensors tensors_;
  size_t output_count_ = 0;
};

Tensors copy_slots(const std::vector<Slot>& slots);

}  // namespace cct
