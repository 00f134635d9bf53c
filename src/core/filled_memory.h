#pragma once

#include <cstdint>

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

 private:
  bool had_junk_;
  bool had_zeros_;
};

}  // namespace cct
