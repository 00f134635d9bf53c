// docs/libtorch-findings.md has a program that shows each of these.
#include "core/checks.h"
#include "core/text.h"
#include "fuzz/known_failures.h"

namespace cct::fuzz {
namespace {

constexpr const char* kWrites = "aten::*_,aten::*_.*";
constexpr const char* kDerivatives =
    "backward,double_backward,forward_ad,gradcheck,compiled,stages";

// A derivative that throws on plain tensors.
ExpectedFailure throws(std::string reason) {
  return {.rule = "error", .reason = std::move(reason), .checks = kDerivatives};
}

ExpectedFailure breaks(std::string rule, std::string at, std::string reason) {
  return {.rule = std::move(rule), .reason = std::move(reason), .at = std::move(at)};
}

ExpectedFailure when_compiled(std::string reason, std::string node = "*") {
  return {.rule = "value_mismatch,missing_tensor,throws_when_compiled",
          .reason = std::move(reason),
          .checks = "compiled,stages",
          .node = std::move(node)};
}

std::vector<ProgramFailure> compliance_failures() {
  return {
      {.operators = kWrites,
       .failure = {.rule = "inplace_into_plain",
                   .reason = "CopySlices, the backward of a write to a view, copies the written "
                             "operator's gradient into a buffer made from the incoming one alone",
                   .at = "aten::copy_",
                   .node = "CopySlices"}},
      {.operators = kWrites,
       .failure = {.rule = "inplace_into_plain",
                   .reason =
                       "forward AD copies an in-place operator's new tangent into the old one",
                   .checks = "forward_ad",
                   .at = "aten::copy_"}},
      {.operators = "aten::addbmm_",
       .failure = breaks("resize,error", "*",
                         "addbmm_ resizes a destination that only broadcasts to its result")},
      {.operators = "aten::*quantile*",
       .failure = breaks("value_mismatch", "*",
                         "quantile gives the gradient to another of tied elements for a subclass")},
  };
}

std::vector<ProgramFailure> derivative_errors() {
  return {
      {.message = "*input_is_complex == grad_is_complex*",
       .failure = {.rule = "error,throws_when_wrapped",
                   .reason = "a formula mixes up real and complex gradients"}},
      {.message = "*Found dtype*,*can't be cast to the desired output type*,*to have the same "
                  "dtype*,*expected scalar type*",
       .failure = throws("a formula does not promote the dtypes that its operator does")},
      {.kinds = "empty",
       .message = "the plain *backward*,the plain forward_ad*",
       .failure = throws("a formula fails on an empty tensor that its operator takes")},
      {.message = "*ZeroTensors are immutable*",
       .failure = throws("a formula writes into a gradient or tangent that is a ZeroTensor")},
      {.operators = kWrites,
       .message = "*isDifferentiableType(grad*,*Only Tensors of floating point and complex dtype*",
       .failure = throws("a write gives a bool or integer tensor a backward node")},
      {.operators = "aten::vander,aten::linalg_cond*",
       .message = "*modified by an inplace operation*",
       .failure = throws("a composite overwrites a tensor that it has saved for backward")},
  };
}

std::vector<ProgramFailure> torchscript_failures() {
  return {
      {.kinds = "complex*",
       .phase = "backward",
       .failure = when_compiled("TorchScript's own derivatives are those of real numbers")},
      {.operators = kWrites,
       .message = "*a view of a leaf Variable*,*modified by an inplace operation*",
       .failure = when_compiled(
           "TorchScript's autodiff does not allow for a later write to a subgraph's output")},
      {.operators = "aten::*_cell,aten::lstm*,aten::gru*,aten::rnn_*",
       .failure = when_compiled(
           "TorchScript folds a product of constants that the cell then adds to in place")},
      {.message = "*tensor does not have a device*",
       .failure = when_compiled("TorchScript's derivative of chunk fails if a piece is unused")},
      {.phase = "backward",
       .failure =
           when_compiled("TorchScript's derivative differs at a tie or a singular point",
                         "aten::clamp,aten::std,aten::pow,aten::max,aten::min,aten::hardtanh")},
  };
}

}  // namespace

std::vector<ProgramFailure> libtorch_program_failures(const Options& options) {
  std::vector<ProgramFailure> failures = compliance_failures();
  std::ranges::move(derivative_errors(), std::back_inserter(failures));
  if (matches_any("torchscript,fused", setting(options, "compiler", "torchscript"))) {
    std::ranges::move(torchscript_failures(), std::back_inserter(failures));
  }
  return failures;
}

}  // namespace cct::fuzz
