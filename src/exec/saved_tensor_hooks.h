#pragma once

#include <c10/util/FunctionRef.h>

#include "base/python.h"

namespace cct {

// As `torch.autograd.graph.saved_tensors_hooks`, in a process with or without Python.
void with_saved_tensor_hooks(const Pack& pack, c10::function_ref<void()> body);

}  // namespace cct
