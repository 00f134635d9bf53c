#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace cct {

// Which calls go to the wrapper's kernel.
enum class Routing : uint8_t {
  Wrappers,  // Those with a wrapped argument.
  Aten,      // Those, and all of ATen's, whose results the kernel can then reuse.
  Mode,      // Every one, and the kernel wraps what factories make.
};

// Routes this thread's calls. See Note [The wrapper in the dispatcher].
class RouterScope {
 public:
  explicit RouterScope(Routing routing);
  RouterScope(const RouterScope&) = delete;
  RouterScope& operator=(const RouterScope&) = delete;
  ~RouterScope();

 private:
  c10::impl::IncludeDispatchKeyGuard router_;
  Routing outer_;
};

bool is_under_mode();

// The innermost routed call that this thread is in, or null.
const c10::OperatorHandle* call_in_flight();
// The one that made that call, or null.
const c10::OperatorHandle* caller_in_flight();

}  // namespace cct
