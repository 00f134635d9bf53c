#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace cct {

// While it lives, this thread is inside functorch's vmap, over a batch of two.
class VmapLevel {
 public:
  static constexpr int64_t kBatchSize = 2;

  VmapLevel();
  VmapLevel(const VmapLevel&) = delete;
  VmapLevel& operator=(const VmapLevel&) = delete;
  ~VmapLevel();

  // The batch of the tensor's slices along `dim`.
  at::Tensor batch(const at::Tensor& whole, int64_t dim) const;

 private:
  int64_t level_;
};

// A contiguous tensor for a batch. It may be made inside vmap.
at::Tensor stack_of_two(const at::Tensor& first, const at::Tensor& second, int64_t dim);

// One of a batch. A tensor that is no batch stands for each, and so does one of the wrong length.
at::Tensor entry_of(const at::Tensor& tensor, int64_t index);

}  // namespace cct
