#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace cct {

// Gives every operator that has no kernel on the wrapper's key yet the one that `make_kernel`
// makes. Does nothing unless operators have come or gone since the last call. Throws if another
// library has taken the key.
void register_wrapper_kernels(c10::KernelFunction (*make_kernel)());

// Whether a kernel is registered for any of these very keys.
bool has_kernel(const c10::OperatorHandle& op, std::initializer_list<c10::DispatchKey> keys);

// Whether the operator is only its CompositeImplicitAutograd kernel. Those get no kernel of ours:
// they must decompose, for their decomposition is what we check.
bool decomposes(const c10::OperatorHandle& op);

}  // namespace cct
