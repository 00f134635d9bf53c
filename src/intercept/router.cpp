#include "intercept/router.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "intercept/arguments.h"
#include "intercept/keys.h"
#include "intercept/observer.h"

namespace cct {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

constexpr DispatchKeySet kBelowRouter(DispatchKeySet::FULL_AFTER, kRouterKey);
constexpr DispatchKeySet kOutrankWrapperKey({DispatchKey::BackendSelect, DispatchKey::Sparse,
                                             DispatchKey::SparseCsr, DispatchKey::Quantized,
                                             DispatchKey::MkldnnCPU, DispatchKey::NestedTensor,
                                             DispatchKey::CustomRNGKeyId});

struct ThreadState {
  std::vector<Observer*> observers;
  const c10::OperatorHandle* in_flight = nullptr;
  const c10::OperatorHandle* caller = nullptr;
  Routing routing = Routing::Wrappers;
};
thread_local ThreadState thread_state;

// The dispatcher masked fallthroughs for Meta, so the real backend's may still be in `keys`.
DispatchKeySet without_marker(const c10::OperatorHandle& op, DispatchKeySet keys) {
  keys = keys.remove_backend(kSubclassMarker);
  const DispatchKey autograd = c10::getAutogradKeyFromBackend(keys.highestBackendKey());
  if (op.hasKernelForDispatchKey(autograd) && op.isKernelFallthroughKernel(autograd)) {
    return keys.remove(DispatchKey::AutogradFunctionality);
  }
  return keys;
}

void redispatch(const c10::OperatorHandle& op, DispatchKeySet keys, Stack& stack, Routing routing) {
  const bool has_wrapper = keys.has(kWrapperKey);
  const auto is_meta = [](const at::Tensor& tensor) { return tensor.is_meta(); };
  if (has_wrapper && !any_tensor(arguments_of(op, stack), is_meta)) keys = without_marker(op, keys);
  if (has_wrapper || routing == Routing::Mode ||
      (routing == Routing::Aten && op.operator_name().name.starts_with("aten::"))) {
    keys = keys.add(kWrapperKey) - kOutrankWrapperKey;
  }
  op.redispatchBoxed(keys & kBelowRouter, &stack);
}

void notify(size_t waiting, const c10::OperatorHandle& op, DispatchKeySet keys, Stack& stack,
            ThreadState& state) {
  if (waiting == 0) {
    redispatch(op, keys, stack, state.routing);
    return;
  }
  state.observers[waiting - 1]->on_call(op, stack,
                                        [&] { notify(waiting - 1, op, keys, stack, state); });
}

void route(const c10::OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  ThreadState& state = thread_state;
  const absl::Cleanup restore = [&state, outer = state.caller] {
    state.in_flight = std::exchange(state.caller, outer);
  };
  state.caller = std::exchange(state.in_flight, &op);
  notify(state.observers.size(), op, keys, *stack, state);
}

DispatchKey installed_router_key() {
  // Never released: LibTorch's own statics may be gone before ours.
  [[maybe_unused]] static const auto* const registration = [] {
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    TORCH_CHECK(!dispatcher.hasBackendFallbackForDispatchKey(kRouterKey) &&
                    dispatcher.getRegistrationsForDispatchKey(kRouterKey).empty(),
                "cct needs the dispatch key ", kRouterKey,
                ", and another library in this process has taken it");
    return new c10::RegistrationHandleRAII(dispatcher.registerFallback(
        kRouterKey, c10::KernelFunction::makeFromBoxedFunction<route>(), "cct's router"));
  }();
  return kRouterKey;
}

}  // namespace

RouterScope::RouterScope(Routing routing)
    : router_(installed_router_key()), outer_(std::exchange(thread_state.routing, routing)) {}

RouterScope::~RouterScope() { thread_state.routing = outer_; }

bool is_under_mode() { return thread_state.routing == Routing::Mode; }

const c10::OperatorHandle* call_in_flight() { return thread_state.in_flight; }

const c10::OperatorHandle* caller_in_flight() { return thread_state.caller; }

ObserverScope::ObserverScope(Observer& observer) : router_(installed_router_key()) {
  thread_state.observers.push_back(&observer);
}

ObserverScope::~ObserverScope() { thread_state.observers.pop_back(); }

Unobserved::Unobserved() : router_(kRouterKey) {}

}  // namespace cct
