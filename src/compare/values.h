#pragma once

#include <cct/compare.h>

namespace cct {

// Of two dtypes, the one whose tolerance the pair must be judged by.
c10::ScalarType coarser(c10::ScalarType actual, c10::ScalarType expected);

// The tolerance that the user chose for this tensor, if any.
std::optional<Tolerance> chosen_tolerance(const Comparison& comparison, std::string_view name,
                                          c10::ScalarType dtype);

// How the values of two tensors of the same sizes differ by more than each is `allowed`, unless
// another measure of `comparison` passes them.
std::optional<std::string> describe_values(const Comparison& comparison, const at::Tensor& actual,
                                           const at::Tensor& expected, const at::Tensor& allowed);

}  // namespace cct
