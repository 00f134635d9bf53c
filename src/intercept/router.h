#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace cct {

// Routes this thread's calls on wrappers. See Note [The wrapper in the dispatcher].
// Under the mode every call goes to the wrapper's kernel, which can then wrap what factories make.
class RouterScope {
 public:
  explicit RouterScope(bool under_mode);
  RouterScope(const RouterScope&) = delete;
  RouterScope& operator=(const RouterScope&) = delete;
  ~RouterScope();

 private:
  c10::impl::IncludeDispatchKeyGuard router_;
  bool was_under_mode_;
};

bool is_under_mode();

// The innermost routed call that this thread is in, or null.
const c10::OperatorHandle* call_in_flight();

}  // namespace cct
