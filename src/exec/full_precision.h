#pragma once

#include <functional>
#include <vector>

namespace cct {

// Keeps CUDA from rounding float32 to TF32 while it lives.
class FullPrecision {
 public:
  FullPrecision();
  FullPrecision(const FullPrecision&) = delete;
  FullPrecision& operator=(const FullPrecision&) = delete;
  ~FullPrecision();

 private:
  std::vector<std::function<void()>> undo_;
};

}  // namespace cct
