#pragma once

#include <c10/core/Device.h>

namespace cct {

// The deprecated `Tensor::type()` looks a tensor's highest dispatch key up in a table. It skips the
// keys of real subclasses and not ours, so this has our rows say what this device's tensors do.
void take_type_of_tensors_on(c10::Device device);

}  // namespace cct
