#pragma once

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/Exception.h>

#include "core/filled_memory.h"

namespace cct {

// Makes a check's runs alike whatever its caller was doing, and puts everything back afterwards.
// Autograd is on, LibTorch's warnings are not repeated for each permutation, and new memory holds
// a fixed pattern, so that a run that reads it gives the same verdict every time.
class StandardConditions final : private c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}

  c10::InferenceMode no_inference_{false};
  c10::AutoGradMode grad_mode_{true};
  c10::WarningUtils::WarningHandlerGuard warnings_{this};
  FilledMemory memory_;
};

}  // namespace cct
