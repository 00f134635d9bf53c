#pragma once

#include <cct/sample.h>

namespace cct {

// The distance from 1 to the next number of the dtype. Zero for integers and booleans, and for
// e8m0 and fp4, whose few values are compared as integers are.
double epsilon(c10::ScalarType dtype);

// Whether operators compute in it. In float8 they only store.
inline bool has_arithmetic(c10::ScalarType dtype) {
  return epsilon(dtype) > 0 && c10::elementSize(dtype) > 1;
}

// How finely a result is computed. See Note [The model of noise].
struct Format {
  explicit Format(c10::ScalarType its_dtype, int64_t longest_sum = 1);

  c10::ScalarType dtype;
  double unit;
  double least_normal;  // Below it, a rounding's error no longer shrinks.
};

// The elements' absolute values as doubles, with 0 for those that are not finite.
at::Tensor magnitudes_of(const at::Tensor& tensor);

// A way to split a contiguous tensor: into the slices along a dimension, into its rows, or not.
struct Slicing {
  int64_t count = 1;
  int64_t stride = 1;
  std::optional<int64_t> dim{};

  // With a row for each slice.
  at::Tensor of(const at::Tensor& tensor) const;

  // " in [:, 3]", or nothing for the whole tensor.
  std::string describe(int64_t slice, at::IntArrayRef sizes) const;
};

// The whole tensor comes first.
std::vector<Slicing> slicings_of(at::IntArrayRef sizes);

// The usual one of these finite magnitudes. Zeros and masks do not count, so there may be none.
std::optional<double> typical_magnitude(std::vector<double> magnitudes);

// That of the quietest slice that each element lies in, or an undefined tensor.
at::Tensor typical_magnitudes(const at::Tensor& magnitudes);

}  // namespace cct
