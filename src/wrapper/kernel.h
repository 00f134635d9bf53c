#pragma once

#include <ATen/core/boxing/KernelFunction.h>

namespace cct {

// The kernel on the wrapper's key, for one operator. It applies the rules, calls the operator on
// the elements, and wraps the results.
c10::KernelFunction make_wrapper_kernel();

}  // namespace cct
