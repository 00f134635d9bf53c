#pragma once

#include <c10/util/FunctionRef.h>

namespace toy {

// Runs a kernel. The device's memory faults when anything else touches it.
void launch(c10::function_ref<void()> kernel);

}  // namespace toy
