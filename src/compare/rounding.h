#pragma once

#include <array>
#include <cfenv>

// Note [Measuring rounding]
// A run in double precision shows that a result is off, and not why: the kernel may be wrong in one
// of the two dtypes. Running it again with every operation rounded up, and then down, shows how far
// rounding itself moves each element, in any dtype and through any cancellation. Neither is enough
// alone, since a few functions (`round`) obey the rounding mode outright.

namespace cct {

inline constexpr std::array kDirectedRoundings = {FE_UPWARD, FE_DOWNWARD};

// Sets this thread's floating-point rounding mode while it lives.
class RoundingScope {
 public:
  explicit RoundingScope(int mode) { std::fesetround(mode); }
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope() { std::fesetround(outer_); }

 private:
  int outer_ = std::fegetround();
};

}  // namespace cct
