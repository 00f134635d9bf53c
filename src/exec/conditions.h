#pragma once

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "exec/device_memory.h"
#include "exec/filled_memory.h"
#include "exec/full_precision.h"
#include "exec/quiet.h"
#include "wrapper/legacy_type.h"

namespace cct {

// Makes a check's runs alike whatever its caller was doing, and puts everything back afterwards.
// Autograd is on, LibTorch's warnings are not repeated for each permutation, and new memory holds
// a fixed pattern, so that a run that reads it gives the same verdict every time.
class StandardConditions {
 public:
  explicit StandardConditions(c10::Device device = c10::kCPU) {
    take_type_of_tensors_on(device);
    if (device.is_cpu() || device.is_meta()) return;
    precision_.emplace();
    if (!device.is_lazy()) watch_device_memory();
  }

 private:
  c10::InferenceMode no_inference_{false};
  c10::AutoGradMode grad_mode_{true};
  Quiet quiet_;
  FilledMemory memory_;
  std::optional<FullPrecision> precision_;
};

}  // namespace cct
