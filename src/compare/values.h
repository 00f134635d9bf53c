#pragma once

#include <cct/compare.h>

namespace cct {

// The tolerance that the user chose for this tensor, if any.
std::optional<Tolerance> chosen_tolerance(const Comparison& comparison, std::string_view name,
                                          c10::ScalarType dtype);

// How the values of two tensors of the same sizes differ, by the measure that `comparison` picks.
std::optional<std::string> describe_values(const Comparison& comparison, const std::string& name,
                                           const at::Tensor& actual, const at::Tensor& expected);

// The factor, if `actual` is `expected` times one that is far from both 0 and 1. An absolute
// tolerance hides such a fault in small values.
std::optional<double> scale_factor(const at::Tensor& actual, const at::Tensor& expected);

}  // namespace cct
