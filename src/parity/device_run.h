#pragma once

#include <exception>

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
  std::string failed_phase{};          // "transfer", "forward", "backward" or "double_backward".
  std::exception_ptr failure{};
};

struct DeviceRunOptions {
  c10::Device device = c10::kCPU;
  uint64_t seed = 0;            // Of the gradients that backward is given.
  uint64_t generator_seed = 0;  // Of the subject's own random numbers.
  size_t most_steps = SIZE_MAX;
  // Makes each of the subject's own computations, given the number of its step. The copies to and
  // from the device are made outside it.
  std::function<void(size_t step, const std::function<void()>& compute)> around{};
};

DeviceRun run_on_device(const Subject& subject, const Sample& sample,
                        const DeviceRunOptions& options);

}  // namespace cct
