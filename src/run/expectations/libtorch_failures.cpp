// docs/findings/ has a program that shows each of these.
#include <algorithm>

#include "base/text.h"
#include "run/expectations/known_failures.h"

namespace cct {
namespace {

constexpr const char* kWrites = "aten::*_,aten::*_.*";

ExpectedFailure breaks(std::string rule, std::string reason, std::string at = "*") {
  return {.rule = std::move(rule), .reason = std::move(reason), .at = std::move(at)};
}

// A derivative that throws on plain tensors.
ExpectedFailure throws(std::string reason) {
  return {.rule = "error",
          .reason = std::move(reason),
          .checks = "backward,double_backward,forward_ad,gradcheck"};
}

ExpectedFailure when_batched(std::string reason) {
  return {.rule = "vmap_mismatch,vmap_throws", .reason = std::move(reason), .checks = "vmap"};
}

ExpectedFailure when_compiled(std::string reason, std::string node = "*") {
  return {.rule = "value_mismatch,dtype_mismatch,missing_tensor,throws_when_compiled",
          .reason = std::move(reason),
          .checks = "compiled,stages",
          .node = std::move(node)};
}

std::vector<ProgramFailure> compliance_failures() {
  return {
      {.failure =
           {.rule = "inplace_into_plain",
            .reason = "CopySlices, the backward of a write to a view, copies into a plain gradient",
            .at = "aten::copy_",
            .node = "CopySlices"}},
      {.operators = kWrites,
       .failure = {.rule = "inplace_into_plain",
                   .reason =
                       "forward AD copies an in-place operator's new tangent into the old one",
                   .checks = "forward_ad",
                   .at = "aten::copy_"}},
      {.failure =
           {.rule = "inplace_into_plain",
            .reason =
                "forward AD copies the new tangent of a write inside a composite into the old one",
            .checks = "forward_ad",
            .at = "aten::copy_"}},
      {.message = "*conjugate bit*,*negative bit*",
       .failure = {.rule = "metadata",
                   .reason = "set_fw_grad sets a tangent's conjugate bit directly",
                   .checks = "forward_ad"}},
      {.operators = "aten::lstm.input",
       .failure = breaks("inplace_into_plain", "LSTMCell adds one projection to the other in place",
                         "aten::add_.Tensor")},
      {.operators = "aten::vander,aten::pad_sequence",
       .failure =
           breaks("inplace_into_plain", "a composite returns a plain tensor for a subclass")},
      {.operators = "aten::addbmm_",
       .failure = breaks("resize,error",
                         "addbmm_ resizes a destination that only broadcasts to its result")},
      {.operators = "aten::*quantile*",
       .failure =
           breaks("value_mismatch", "quantile picks another of tied elements for a subclass")},
      {.operators = "aten::polygamma_,aten::masked_scatter_",
       .failure = {.rule = "inplace_into_plain",
                   .reason = "an in-place operator's forward formula writes the old tangent",
                   .checks = "forward_ad"}},
      {.operators = "aten::median,aten::nanmedian,aten::min,aten::max",
       .message = "*nan, expected*",
       .failure = breaks(
           "value_mismatch",
           "evenly_distribute_backward spreads a NaN gradient to every element for a subclass")},
      {.operators = "aten::addcmul*",
       .message = "tangent of * is float64*float32*,tangent of * is complex128*complex64*",
       .failure = breaks("value_mismatch",
                         "addcmul's tangent is widened by the zero tangent of a bool operand")},
      {.operators = "aten::cumprod",
       .message = "second-order*expected *nan*",
       .failure = breaks(
           "value_mismatch",
           "cumprod's plain formula has a NaN second derivative where a subclass's has none")},
      {.operators = "aten::prod.dim_int",
       .message = "second-order*is missing*",
       .failure = breaks("value_mismatch",
                         "prod's formula for subclasses drops an empty tensor's gradient")},
  };
}

std::vector<ProgramFailure> derivative_errors() {
  return {
      {.operators = "aten::std*",
       .message = "*nan by the formula*",
       .phase = "double_backward",
       .failure = breaks("gradient_mismatch",
                         "the second derivative of std is NaN where it is always zero")},
      {.operators = "aten::pow*,aten::float_power*",
       .message = "*nan by the formula, and 0 by*",
       .phase = "double_backward",
       .failure = breaks("gradient_mismatch",
                         "the second derivative of pow by its exponent is NaN at a base of zero")},
      {.message = "*input_is_complex == grad_is_complex*",
       .failure =
           breaks("error,throws_when_wrapped", "a formula mixes up real and complex gradients")},
      {.message = "*Found dtype*,*can't be cast to the desired output type*,"
                  "*have the same dtype*,*expected scalar type*",
       .failure = throws("a formula does not promote the dtypes that its operator does")},
      {.message = "*not implemented for '*",
       .failure = throws("a formula calls a kernel that lacks a dtype which its operator takes")},
      {.message = "*bool tensor is not supported*,*two bool tensors is not supported*",
       .failure = throws("a formula negates or subtracts an operand that is a bool")},
      {.kinds = "empty",
       .failure = throws("a formula fails on an empty tensor that its operator takes")},
      {.message = "*ZeroTensors are immutable*",
       .failure = throws("a formula writes into a gradient or tangent that is a ZeroTensor")},
      {.operators = kWrites,
       .message = "*isDifferentiableType(grad*,*Only Tensors of floating point and complex dtype*",
       .failure = throws("a write gives a bool or integer tensor a backward node")},
      {.operators = kWrites,
       .message = "*forward gradient that has a different size*",
       .failure = throws("forward AD loses track of sizes after an in-place view of a view")},
      {.operators = kWrites,
       .message = "*invalid gradient at index*",
       .failure =
           throws("the backward of a write loses track of an in-place view of view_as_real")},
      {.operators = "aten::*_scatter",
       .message = "*out of bounds for storage*",
       .failure = throws("the backward of a write to a view misplaces a result's storage offset")},
      {.message = "*!self_t._is_zerotensor()*",
       .failure = throws("a forward formula asserts that its tangent is no ZeroTensor")},
      {.operators = "aten::view_copy,aten::conv_tbc",
       .message = "*view size is not compatible*",
       .failure = throws("a formula calls view on a gradient or tangent that is not contiguous")},
  };
}

std::vector<ProgramFailure> batching_failures() {
  return {
      {.kinds = "empty",
       .failure = when_batched("a batching rule fails on an empty tensor that its operator takes")},
      {.operators = "aten::roll",
       .failure = when_batched("the rule of roll takes a batch of numbers for one vector")},
      {.operators = "aten::slice_scatter",
       .message = "*Expected index*",
       .failure = when_batched("the rule of slice_scatter does not clamp the end of the slice")},
      {.message = "*detach views in-place*",
       .failure = when_batched("vmap's fallback calls detach_ on a view of each entry")},
      {.message = "* is float*, expected float*,* is complex*, expected complex*,*same dtype*",
       .failure = when_batched("a batch of tensors with no dims promotes as a tensor with dims")},
  };
}

std::vector<ProgramFailure> torchscript_failures() {
  constexpr const char* kUnusedChunk =
      "TorchScript's derivative of chunk fails if a piece is unused";
  return {
      {.kinds = "complex*",
       .phase = "backward",
       .failure = when_compiled("TorchScript's own derivatives are those of real numbers")},
      {.kinds = "empty",
       .phase = "backward",
       .failure = when_compiled("TorchScript's derivatives fail on some empty tensors")},
      {.operators = "aten::clamp*,aten::clip*,aten::threshold*,aten::hardswish*",
       .phase = "backward",
       .failure =
           when_compiled("TorchScript's derivatives of piecewise functions use other masks")},
      {.phase = "backward",
       .failure = when_compiled("TorchScript's derivative differs at a tie or a singular point",
                                "aten::std,aten::pow,aten::max,aten::min,aten::hardtanh")},
      {.message = "*tensor does not have a device*", .failure = when_compiled(kUnusedChunk)},
      {.operators = "aten::chunk",
       .message = "*returned an invalid gradient*",
       .failure = when_compiled(kUnusedChunk)},
      {.message = "*element 0 of tensors does not require grad*",
       .failure = when_compiled("TorchScript takes a function of integers to require grad")},
      {.operators = kWrites,
       .message = "*a view of a leaf Variable*,*modified by an inplace operation*",
       .failure =
           when_compiled("TorchScript's autodiff does not allow for a later write to its output")},
      {.operators = "aten::*_cell,aten::lstm*,aten::gru*,aten::rnn_*",
       .failure =
           when_compiled("TorchScript folds a product of constants that the cell then writes")},
      {.kinds = "float64",
       .failure = {.rule = "dtype_mismatch",
                   .reason = "TorchScript takes a 0-dim float64 constant for a number",
                   .checks = "compiled,stages"}},
      {.operators = "aten::batch_norm,aten::instance_norm",
       .kinds = "empty",
       .failure = {.rule = "crash",
                   .reason = "TorchScript's derivative of batch_norm crashes on an empty input",
                   .checks = "compiled,stages"}},
      {.operators = "aten::dropout*",
       .failure =
           when_compiled("TorchScript's dropout is another kernel, with other draws and dtypes")},
  };
}

}  // namespace

std::vector<ProgramFailure> libtorch_program_failures(std::string_view compiler) {
  std::vector<ProgramFailure> failures = compliance_failures();
  std::ranges::move(derivative_errors(), std::back_inserter(failures));
  std::ranges::move(batching_failures(), std::back_inserter(failures));
  if (matches_any("torchscript,fused", compiler)) {
    std::ranges::move(torchscript_failures(), std::back_inserter(failures));
  }
  return failures;
}

}  // namespace cct
