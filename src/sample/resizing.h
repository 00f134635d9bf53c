#pragma once

#include <cct/sample.h>

#include <map>

// Other sizes for tensors that must go on agreeing with each other: for the mutations and the
// shrinking of both samples and programs.
namespace cct {

// Carries a call over to other sizes. If its [3, 4] becomes [2, 5], its [4, 6] becomes [5, 6].
class Resizing {
 public:
  Resizing() = default;
  Resizing(int64_t from, int64_t to) : sizes_{{from, to}} {}

  // Nothing if the ranks differ, or if one size would have to become two.
  static std::optional<Resizing> between(at::IntArrayRef from, at::IntArrayRef to);

  Ints operator()(at::IntArrayRef sizes) const;

 private:
  std::map<int64_t, int64_t> sizes_;
};

// One way to make a call's tensors smaller.
struct Cut {
  std::optional<size_t> tensor{};  // With none, it cuts each dimension of `size` in all of them.
  int64_t dim = 0;
  int64_t size = 0;
  int64_t start = 0;
  int64_t length = 0;  // 0 drops the dimension.

  // What is left of the tensor at this place.
  Ints of(size_t place, Ints sizes) const;
  at::Tensor of(size_t place, at::Tensor values) const;
};

// Boldest first.
std::vector<Cut> cuts_of(const std::vector<Ints>& shapes);

}  // namespace cct
