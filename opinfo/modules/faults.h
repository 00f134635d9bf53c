#pragma once

#include <cct/registry.h>

#include <string>
#include <utility>

#include "families/faults.h"

// Faults of LibTorch that more than one module shows.
namespace cct::opinfo {

inline ExpectedFailure written_in_place(std::string at, std::string reason) {
  return {.rule = "inplace_into_plain", .reason = std::move(reason), .at = std::move(at)};
}

// `formula` is the function, and `node` the autograd node that calls it.
inline ExpectedFailure second_order_in_place(const std::string& formula, std::string node) {
  return {.rule = "inplace_into_plain",
          .reason = formula + " combines in place terms that depend on different inputs",
          .checks = "double_backward",
          .node = std::move(node)};
}

inline ExpectedFailure layer_norm_terms_in_place() {
  return second_order_in_place("layer_norm_double_backward", "NativeLayerNormBackwardBackward0");
}

inline ExpectedFailure bias_added_in_place() {
  return written_in_place(
      "aten::add_.Tensor",
      "nn::functional::linear adds the bias with += unless the input is a matrix");
}

inline ExpectedFailure on_lazy(std::string rule, std::string at, std::string reason) {
  return {.rule = std::move(rule),
          .reason = std::move(reason),
          .checks = "device",
          .at = std::move(at),
          .devices = "lazy"};
}

inline ExpectedFailure lazy_throws(std::string phase, std::string reason) {
  return on_lazy("throws_on_device", std::move(phase), std::move(reason));
}

inline ExpectedFailure lazy_lists_stay_on_cpu() {
  return lazy_throws("forward",
                     "ts_eager_fallback leaves a list of results on the CPU, so unbind and split "
                     "return CPU tensors");
}

inline ExpectedFailure lazy_has_no_zero_tensor() {
  return lazy_throws("double_backward",
                     "the derivative of sgn, which that of abs calls, is a ZeroTensor, and a lazy "
                     "ZeroTensor can be neither negated nor added in place");
}

}  // namespace cct::opinfo
