#pragma once

#include <cct/compiler.h>

#include "base/stack_trace.h"
#include "compare/judge.h"

// A forward and a backward of a subject, or of what stands in for it, as `compiled`, `stages` and
// `verify` compare them.
namespace cct {

// What one run leaves to compare.
struct Observation {
  NamedTensors outputs{};
  NamedTensors inputs_after{};    // "after(self)": a run may write its arguments and buffers.
  NamedTensors gradients{};       // Of those slots that got one.
  bool has_own_backward = false;  // Whether its graph has an autograd Function.
  bool declares_writes = false;   // Not every kernel that writes bumps a version.
  std::string overwritten{};      // The output whose gradient the backward has written.
  at::Tensor overwritten_gradient{};
  double next_draw = 0;  // After the forward, which tells how many random numbers that drew.

  NamedTensors all() const;
  void leave_out(const std::vector<std::string>& names);
};

// An exception from a run, and the phase that it came from.
class RunError : public std::runtime_error {
 public:
  RunError(const char* phase, const std::exception& cause);
  const char* phase() const { return phase_; }
  const RawStack& stack() const { return stack_; }  // Only Python's exceptions have one.

 private:
  const char* phase_;
  RawStack stack_;
};

using Runner = std::function<NamedTensors(const Tensors& slots)>;

// One run on fresh inputs, with the same random numbers and the same gradients through the outputs
// each time. With no runner it is the subject's own. Throws `RunError`.
Observation observe(Execution& execution, const Runner& runner = nullptr);

// Reruns through `run`, which by default observes eager. They refer to `execution`.
Reruns observed_reruns(const Execution& execution,
                       const std::function<NamedTensors(Execution&)>& run = nullptr);

// Refers to `execution`, and has it draw its first random numbers again.
EagerModel eager_model(Execution& execution);

NamedTensors named_slots(const Execution& execution, const Tensors& tensors);

// By position, under the names of eager's outputs.
NamedTensors named_outputs(const Execution& execution, const Tensors& tensors);

void compare_observations(Judge& judge, const Observation& actual, const Observation& expected);

// Whether the run returned or wrote a tensor.
bool leaves_tensors(const Observation& observation);

// The eager run that a candidate is held to.
struct EagerRun {
  Observation observation{};
  std::string no_gradients{};  // Why it has none, if the execution was set up for them.
  bool is_broken = false;      // Whether that is a backward which throws, and declares nothing.
};

// Where eager has no gradients, drops the execution's. Throws if eager cannot run at all.
EagerRun observe_reference(Execution& execution);

}  // namespace cct
