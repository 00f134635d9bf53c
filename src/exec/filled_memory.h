#pragma once

#include <cstdint>

#include "intercept/observer.h"

namespace cct {

// While this lives, new CPU tensors start out filled, so that a run which leaves some of one
// unwritten gives the same result every time. Junk reads as NaN in float32.
class FilledMemory {
 public:
  enum class With : uint8_t { Junk, Zeros };

  explicit FilledMemory(With fill = With::Junk);
  FilledMemory(const FilledMemory&) = delete;
  FilledMemory& operator=(const FilledMemory&) = delete;
  ~FilledMemory();

  // Whether this is what a float32, a float64, an int32 or an int64 of junk reads as.
  static bool is_junk(double value);

 private:
  bool had_junk_;
  bool had_zeros_;
};

// Extends that to what this thread's calls of `at::empty` and its kin make on a device.
class FilledDeviceMemory final : private Observer {
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;

  ObserverScope scope_{*this};
};

}  // namespace cct
