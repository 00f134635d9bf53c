#pragma once

#include <cct/registry.h>

#include <string>
#include <utility>

// Faults in LibTorch that several families share. The others are beside their entries.
namespace cct::opinfo {

inline ExpectedFailure tangent_written_in_place() {
  return {.rule = "inplace_into_plain",
          .reason =
              "the generated forward derivative of an in-place operator copies the new "
              "tangent into the old one, which may be plain",
          .checks = "forward_ad",
          .at = "aten::copy_"};
}

inline ExpectedFailure filled_through_a_pointer() {
  return {.rule = "data_ptr", .reason = "at::tensor fills its result through a data pointer"};
}

inline ExpectedFailure raw_kernel_as_composite() {
  return {.rule = "data_ptr",
          .reason = "a CPU kernel on raw memory is registered as a composite",
          .checks = "operator"};
}

/// For an operator that cannot do its job without the values of a tensor.
inline ExpectedFailure reads_values(std::string rule, const std::string& what_for) {
  return {.rule = std::move(rule), .reason = "by nature, it reads values to find " + what_for};
}

/// For a sample on which LibTorch's own derivative throws, with no wrapper involved.
inline ExpectedFailure derivative_throws(
    std::string samples, std::string reason,
    std::string checks = "backward,double_backward,gradcheck") {
  return {.rule = "error",
          .reason = std::move(reason),
          .checks = std::move(checks),
          .samples = std::move(samples)};
}

inline ExpectedFailure lift_returns_its_input() {
  return derivative_throws(
      "*",
      "the kernel returns its input itself, which set_fw_grad accepts only of an in-place operator",
      "forward_ad");
}

/// For a sample whose gradient disagrees with finite differences.
inline ExpectedFailure wrong_gradient(std::string samples, std::string reason,
                                      std::string input = "*") {
  return {.rule = "gradient_mismatch",
          .reason = std::move(reason),
          .checks = "gradcheck",
          .samples = std::move(samples),
          .at = std::move(input)};
}

/// For a sample with a real input and a complex result.
inline ExpectedFailure complex_gradient_for_real_input(std::string samples) {
  return derivative_throws(std::move(samples),
                           "its formula in derivatives.yaml lacks handle_r_to_c, and gives a real "
                           "input a complex gradient");
}

/// For an out= composite that calls an operator with more results than it has itself.
inline ExpectedFailure plain_out_temporary() {
  return {.rule = "out_into_plain,resize",
          .reason =
              "the out= composite makes an empty temporary with at::empty, and passes it as "
              "another out= argument",
          .checks = "operator",
          .variants = "out"};
}

/// For a norm of a whole tensor that has dims.
inline ExpectedFailure norm_tangent_keeps_dims(std::string samples = "*") {
  return derivative_throws(std::move(samples),
                           "norm_jvp keeps the reduced dims, which the result does not have",
                           "forward_ad");
}

inline ExpectedFailure tangent_conjugated_directly() {
  return {
      .rule = "metadata",
      .reason =
          "AutogradMeta::set_fw_grad gives a new tangent the primal's conjugate bit with _set_conj",
      .checks = "forward_ad",
      .dtypes = "complex*"};
}

inline ExpectedFailure sparse_values_cut_off(std::string samples = "*") {
  return wrong_gradient(
      std::move(samples),
      "the formula of a sparse constructor reads its gradient with _values, which "
      "has no derivative, so the second derivative is silently dropped");
}

}  // namespace cct::opinfo
