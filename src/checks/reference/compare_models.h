#pragma once

#include <c10/util/FunctionRef.h>

#include "checks/reference/settings.h"

namespace cct {

// Runs `body`, in which a call of the subject compiles nothing.
void without_compiling(const Subject& subject, c10::function_ref<void()> body);

// Holds one model to another, pairing their parameters and buffers by name. Throws if the
// reference does.
Result compare_models(const Subject& reference, const Subject& candidate, const Sample& sample,
                      const ParitySettings& settings);

}  // namespace cct
