#pragma once

#include "checks/device/training_step.h"

namespace cct {

// An operator that does on the device what it does not on the CPU, given the same inputs.
struct Culprit {
  std::string op{};
  size_t step = 0;  // Of `DeviceRun::steps`.
  std::string description{};
  std::vector<Frame> frames{};
};

// The first and innermost call of each kind.
struct Culprits {
  std::optional<Culprit> differs{};
  std::optional<Culprit> throws{};
};

// Runs the device's side again, and repeats each of its calls on the CPU. `failure` is the message
// of the exception that ended its first run, if one did: watching a device can cause others.
Culprits find_culprits(const Subject& subject, const Sample& sample, DeviceRunOptions options,
                       const Comparison& comparison, const std::string& failure);

}  // namespace cct
