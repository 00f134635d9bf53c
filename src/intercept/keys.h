#pragma once

#include <c10/core/DispatchKeySet.h>

// Note [The wrapper in the dispatcher]
// A wrapper must be intercepted below Autograd, ADInplaceOrView, Conjugate and Negative, so that
// composites decompose and backward formulas run on it. It must also make
// at::isTensorSubclassLike true, or ATen takes its paths for plain tensors. With no Python key,
// three pieces do that:
//
// 1. A spare backend-like key. We register a kernel on it for each operator, because a fallback
//    would be outranked by every CompositeExplicit kernel.
// 2. The Meta backend bit, which is the one marker of a subclass that has no kernels of its own
//    above ours.
// 3. A router above everything, which takes the Meta bit off again so that the call finds its
//    device's autograd kernel, and takes off the keys that would outrank ours.
//
// A thread that the subject starts has no router. Its calls still reach our kernel.

namespace cct {

inline constexpr c10::DispatchKey kWrapperKey = c10::DispatchKey::FPGA;
inline constexpr c10::BackendComponent kSubclassMarker = c10::BackendComponent::MetaBit;
inline constexpr c10::DispatchKey kRouterKey = c10::DispatchKey::TESTING_ONLY_GenericWrapper;

}  // namespace cct
