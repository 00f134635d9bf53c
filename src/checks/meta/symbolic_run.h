#pragma once

#include "checks/experiment/forensics.h"
#include "checks/meta/symbol.h"
#include "intercept/observer.h"

// Note [Symbolic sizes]
// Under torch.compile a user's Meta kernel sees symbolic sizes, while the ATen calls that it makes
// are answered by Python. Here an ATen call is given the plain numbers, and its results are made
// symbolic again. So only the user's own code can pin a size.

namespace cct {

// While it lives, this thread's Meta tensors have symbolic sizes, and so do SymInt arguments.
class SymbolicRun final : private Observer {
 public:
  SymbolicRun();

  // The same Meta tensor, with symbolic sizes and strides.
  at::Tensor symbolic(const at::Tensor& tensor) const;

  // Where a user's code first pinned one to a constant.
  const std::optional<Site>& pin() const { return *pin_; }

 private:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;
  void call_aten(const c10::OperatorHandle& op, Stack& stack,
                 c10::function_ref<void()> proceed) const;

  std::shared_ptr<std::optional<Site>> pin_ = std::make_shared<std::optional<Site>>();
  OnPin on_pin_;
  bool is_first_call_ = true;
  ObserverScope scope_{*this};
};

}  // namespace cct
