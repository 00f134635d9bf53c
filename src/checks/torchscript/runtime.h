#pragma once

#include <cct/sample.h>

namespace cct {

// The executor profiles its first run, differentiates the graph for its second, and optimizes the
// two halves for its third.
inline constexpr int kExecutorWarmupRuns = 2;

// Sets the JIT's process-wide switches so that it differentiates, and if asked fuses, whatever it
// can, down to single operators. The backward graph is optimized when it runs, so the scope must
// last that long.
class JitSettings {
 public:
  explicit JitSettings(bool fuse);
  JitSettings(const JitSettings&) = delete;
  JitSettings& operator=(const JitSettings&) = delete;
  ~JitSettings();

 private:
  bool optimize_;
  bool fuse_on_cpu_;
  bool must_use_llvm_;
  bool inline_fusion_groups_;
  bool inline_autodiff_;
  bool disable_cat_;
};

// A graph's results, where None stands for an undefined tensor.
Tensors stack_tensors(c10::ArrayRef<c10::IValue> values);

}  // namespace cct
