#pragma once

#include "base/random.h"

namespace cct {

// The random choices of the fuzzer and of the search for samples, and their random tensors.
class Dice : public Random {
 public:
  explicit Dice(uint64_t seed) : Random(seed), is_exact_(chance(0.3)) {}

  // Note [Exact programs]
  // Halves, zeros and ties in a program's inputs seldom survive its first node. So some programs
  // have nothing else, and take only nodes whose results are still round numbers, which favours
  // the operators that have jumps and kinks there.
  bool is_exact() const { return is_exact_; }

  bool chance(double probability) { return uniform() < probability; }

  template <class T>
  const T& pick(const std::vector<T>& items) {
    return items[below(std::ssize(items))];
  }

  // Of rank 0 to 5, and now and then empty.
  Ints shape();

  // A shape that broadcasts with `sizes`. Unless it `may_grow`, it broadcasts to them.
  Ints shape_to_go_with(at::IntArrayRef sizes, bool may_grow);

  // Random values, or awkward ones: halves, zeros and ties.
  at::Tensor values(at::IntArrayRef sizes, c10::ScalarType dtype, Domain domain = {});

  // The same values, perhaps transposed in memory, with gaps, or as a lazy conjugate.
  at::Tensor laid_out(const at::Tensor& tensor);

 private:
  bool is_exact_;
};

// The least and greatest of a tensor's elements, or of their real and imaginary parts.
struct Extent {
  double low = 0;
  double high = 0;
};

// Nothing if an element is NaN or infinite. An empty tensor's is zero to zero.
std::optional<Extent> extent_of(const at::Tensor& tensor);

// Whether every element is a multiple of `step`.
bool is_on_grid(const at::Tensor& tensor, double step);

// The floating or complex tensor with each element moved to the nearest multiple of `step`.
at::Tensor snapped(const at::Tensor& tensor, double step);

}  // namespace cct
