#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/FunctionRef.h>
#include <cct/subject.h>

namespace cct {

// Sees every dispatcher call that its thread makes, above autograd. That includes the calls that
// kernels make in turn, which arrive while `proceed` runs. Autograd's CPU backward is such a
// thread.
class Observer {
 public:
  virtual ~Observer() = default;

  // The arguments are the last `op.schema().arguments().size()` values of `stack`, and may be
  // changed. `proceed` makes the call, which replaces them with the results.
  virtual void on_call(const c10::OperatorHandle& op, Stack& stack,
                       c10::function_ref<void()> proceed) = 0;
};

// Puts an observer on this thread's stack. The newest sees a call first.
class ObserverScope {
 public:
  explicit ObserverScope(Observer& observer);
  ObserverScope(const ObserverScope&) = delete;
  ObserverScope& operator=(const ObserverScope&) = delete;
  ~ObserverScope();

 private:
  c10::impl::IncludeDispatchKeyGuard router_;
};

// Hides this thread's calls from the observers: for the work that an observer does itself.
class Unobserved {
 public:
  Unobserved();

 private:
  c10::impl::ExcludeDispatchKeyGuard router_;
};

}  // namespace cct
