#pragma once

#include "intercept/observer.h"

namespace cct {

// Many of ATen's Meta kernels are in Python alone. While this lives, each such operator that it
// observes has one that runs the CPU kernel on zeros, so that the user's code after it runs too.
class BorrowedKernels final : public Observer {
 public:
  // What such a kernel throws if the CPU kernel refuses zeros.
  static constexpr std::string_view kRefusal =
      "no CPU kernel could stand in for the missing Meta kernel";

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;

 private:
  std::vector<c10::RegistrationHandleRAII> kernels_;
};

bool depends_on_data(const c10::OperatorHandle& op);

bool runs_on_meta(const c10::OperatorHandle& op);

}  // namespace cct
