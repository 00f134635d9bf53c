#pragma once

#include "compare/judge.h"

// One side of the `device` check: a training step on one device.
namespace cct {

// The tensors that one part of the step produced, on the CPU.
struct DeviceStep {
  std::string phase{};
  NamedTensors tensors{};
};

// Forward, several random backwards and a second-order one, as far as they got.
struct DeviceRun {
  std::vector<DeviceStep> steps{};
  std::optional<NamedTensor> stray{};  // An operator's result that is on another device.
  // With a failure: "transfer", "forward", "backward" or "double_backward".
  std::string failed_phase{};
  std::optional<std::string> failure{};  // The message of the exception that ended it.
  bool drew_random_numbers = false;
};

struct DeviceRunOptions {
  Execution::Setup setup{};
  size_t most_steps = SIZE_MAX;
  // Makes each of the subject's own computations, given the number of its step. The copies to and
  // from the device are made outside it.
  std::function<void(size_t step, const std::function<void()>& compute)> around{};
};

DeviceRun run_training_step(const Subject& subject, const Sample& sample,
                            const DeviceRunOptions& options);

}  // namespace cct
