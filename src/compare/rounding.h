#pragma once

#include <array>
#include <cfenv>

#include "intercept/observer.h"

// Note [Measuring rounding]
// A run in double precision shows that a result is off, and not why: the kernel may be wrong in one
// of the two dtypes. Running it again with every operation rounded up, and then down, shows how far
// rounding itself moves each element, in any dtype and through any cancellation. Neither is enough
// alone, since a few functions (`round`) obey the rounding mode outright.

namespace cct {

inline constexpr std::array kDirectedRoundings = {FE_UPWARD, FE_DOWNWARD};

// Has this thread round in one of those directions while it lives. Vector math libraries set a mode
// of their own, so the result of each pointwise operator is moved by one last bit as well.
class RoundingScope final : private Observer {
 public:
  explicit RoundingScope(int mode);
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope() override;

 private:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;

  int mode_;
  int outer_ = std::fegetround();
  bool is_in_pointwise_ = false;
  ObserverScope scope_{*this};
};

}  // namespace cct
