#pragma once

#include <cct/compiler.h>

#include "compare/judge.h"
#include "core/slots.h"

namespace cct {

// What one run leaves to compare.
struct Observation {
  NamedTensors outputs{};
  NamedTensors inputs_after{};  // "after(self)": a run may write its arguments and buffers.
  NamedTensors gradients{};     // Of those slots that got one.
  size_t requiring_grad = 0;    // How many slots do.

  NamedTensors all() const;
};

// An exception from a run, and the phase that it came from.
class RunError : public std::runtime_error {
 public:
  RunError(const char* phase, const std::exception& cause);
  const char* phase() const { return phase_; }

 private:
  const char* phase_;
};

// Runs one sample again and again, each time on fresh copies, with the same random numbers and the
// same gradients through the outputs.
class Harness {
 public:
  using Runner = std::function<NamedTensors(const Tensors& slots)>;

  struct Setup {
    uint64_t seed = 0;
    uint64_t draw = 0;  // Changes the random numbers that the subject draws, and not the gradients.
    bool gradients = false;
    bool precise = false;            // Whether to run in double precision.
    bool numbers = false;            // Whether outputs that are numbers count, as tensors.
    const Subject* names = nullptr;  // Names the arguments, in the subject's place.
  };

  Harness(const Subject& subject, const Sample& sample, Setup setup);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;

  const Subject& subject() const { return *subject_; }
  const Sample& sample() const { return sample_; }
  const Setup& setup() const { return setup_; }
  const std::vector<Slot>& slots() const { return inputs_.slots(); }

  // The same subject and sample, set up otherwise.
  std::unique_ptr<Harness> with(Setup setup) const;
  void drop_gradients() { setup_.gradients = false; }

  NamedTensors named_slots(const Tensors& tensors) const;
  // By position, under the names of eager's outputs.
  NamedTensors named_outputs(const Tensors& tensors) const;
  NamedTensors call_eager(const Tensors& slots);
  // Refers to this harness.
  EagerModel model();

  // These throw `RunError`.
  Observation observe(const Runner& runner);
  Observation observe_eager();

  // Reruns through `run`, which by default observes eager. Refers to this harness.
  Reruns reruns(const std::function<NamedTensors(Harness&)>& run = nullptr) const;

 private:
  NamedTensors differentiate(const NamedTensors& outputs, const Tensors& leaves) const;

  const Subject* subject_;
  Setup setup_;
  Sample sample_;
  std::unique_ptr<Instance> instance_;
  Inputs inputs_;
  NamedTensors output_names_;
};

Tensors tensors_of(const NamedTensors& named);

// `outputs` under the names of `like`, by position.
NamedTensors named_like(const Tensors& outputs, const NamedTensors& like);

void compare_observations(Judge& judge, const Observation& actual, const Observation& expected);

// Whether the run returned or wrote a tensor.
bool leaves_tensors(const Observation& observation);

// The eager run that a candidate is held to.
struct Reference {
  Observation observation{};
  std::string no_gradients{};  // Why it has none, if the harness was set up for them.
};

// Where eager has no gradients, drops the harness's. Throws if eager cannot run at all.
Reference observe_reference(Harness& harness);

}  // namespace cct
