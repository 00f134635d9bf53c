#pragma once

#include <cstdint>

namespace cct {

// While this lives, new tensors start out filled, so that a run which leaves some of one
// unwritten gives the same result every time. Junk reads as NaN in float32.
class FilledMemory {
 public:
  enum class With : uint8_t { Junk, Zeros };

  explicit FilledMemory(With fill = With::Junk);
  FilledMemory(const FilledMemory&) = delete;
  FilledMemory& operator=(const FilledMemory&) = delete;
  ~FilledMemory();

  static bool is_on();

  // Whether this is what a float32, a float64, an int32 or an int64 of junk reads as.
  static bool is_junk(double value);

 private:
  bool had_junk_;
  bool had_zeros_;
};

}  // namespace cct
