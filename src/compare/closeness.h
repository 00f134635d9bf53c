#pragma once

#include <cct/options.h>
#include <cct/sample.h>

namespace cct {

// The tolerances of `torch.testing.assert_close`. Integers and booleans get none.
Tolerance default_tolerance(c10::ScalarType dtype);

// How two tensors differ.
struct Mismatch {
  enum class Kind : uint8_t { Definedness, Dtype, Sizes, Layout, NonFinite, Values };

  Kind kind = Kind::Values;
  // Follows the tensor's name: "is float64, expected float32". For values it gives the worst
  // element, the share that differs, and the largest absolute and relative error.
  std::string description{};
};

// Whether both are CPU tensors with the same metadata and bytes: a quick way to know they match.
bool identical(const at::Tensor& actual, const at::Tensor& expected);

// Nothing if they match. NaNs and infinities must be in the same places. Strides and devices may
// differ.
std::optional<Mismatch> find_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                      Tolerance tolerance);

// The same with the error that each element is `allowed`, as doubles. Infinity allows even a NaN.
std::optional<Mismatch> find_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                      const at::Tensor& allowed);

// "[1, 0]" for an element's place in row-major order.
std::string index_text(int64_t flat, at::IntArrayRef sizes);

// The tensor's values on the CPU: dense, contiguous, detached, and float64 or complex128.
at::Tensor as_doubles(const at::Tensor& tensor);

}  // namespace cct
