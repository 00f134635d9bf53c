#pragma once

#include <ATen/core/Tensor.h>
#include <cct/options.h>

// Note [The scale of an element]
// Rounding errors follow the size of the numbers that went into a result, and the other elements of
// its tensor are the best sign of that. But a mask of -1e9 says nothing of the values beside it. So
// an element's scale is the largest magnitude in its tensor that can be reached from its own by
// steps of at most a thousandfold. A zero starts from 1, or from the largest magnitude if that is
// less.

namespace cct {

// The distance from 1 to the next number of the dtype. Zero for integers and booleans.
double epsilon(c10::ScalarType dtype);

// The elements' absolute values as doubles, with 0 for those that are not finite.
at::Tensor magnitudes_of(const at::Tensor& tensor);

// Each element's scale, given `magnitudes_of` its tensor.
at::Tensor element_scales(const at::Tensor& magnitudes);

// The error that each element may have with no further question. It is `tolerance`, whose `atol` is
// meant for a scale of 1 and shrinks for smaller ones.
at::Tensor usual_allowance(const at::Tensor& expected, c10::ScalarType dtype, Tolerance tolerance);

}  // namespace cct
