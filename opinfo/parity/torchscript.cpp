// TorchScript's faults under `compiled` and `stages`. See docs/findings/compilers.md.
#include "contract/faults.h"

namespace cct::opinfo {
namespace {

ExpectedFailure in_derivative(std::string rule, std::string reason, std::string samples = "*",
                              std::string dtypes = "*") {
  return {.rule = std::move(rule),
          .reason = "TorchScript's own derivative " + std::move(reason),
          .checks = "compiled",
          .samples = std::move(samples),
          .dtypes = std::move(dtypes),
          .variants = "base",
          .at = "grad(*),torchscript",
          .compilers = "torchscript"};
}

// `stages` is TorchScript's under any compiler but torch.compile.
ExpectedFailure in_stage(std::string rule, std::string reason, std::string samples = "*") {
  return {.rule = std::move(rule),
          .reason = std::move(reason),
          .checks = "stages",
          .samples = std::move(samples),
          .compilers = "torchscript,fused,frozen,optimized,functionalize"};
}

ExpectedFailure in_tracer(std::string rule, std::string reason, std::string variants = "*") {
  return {.rule = std::move(rule),
          .reason = "the tracer " + std::move(reason),
          .checks = "compiled,stages",
          .variants = std::move(variants),
          .compilers = "torchscript,fused,frozen,optimized"};
}

void expect_derivatives(Registry& registry) {
  expect_of(registry, in_derivative("value_mismatch", "never conjugates", "*", "complex*"),
            {"acos",
             "add.Tensor",
             "addcmul",
             "addmm",
             "arccos",
             "arcsin",
             "arctan",
             "asin",
             "atan",
             "bmm",
             "cos",
             "cosh",
             "div.Tensor",
             "div.Tensor_mode",
             "divide.Tensor",
             "divide.Tensor_mode",
             "dot",
             "exp",
             "expm1",
             "lerp.Tensor",
             "linalg_matmul",
             "linear",
             "log",
             "log10",
             "log1p",
             "log2",
             "logsumexp",
             "matmul",
             "mm",
             "mul.Scalar",
             "mul.Tensor",
             "multiply.Scalar",
             "multiply.Tensor",
             "mv",
             "pow.Scalar",
             "pow.Tensor_Scalar",
             "pow.Tensor_Tensor",
             "reciprocal",
             "rsqrt",
             "rsub.Tensor",
             "sigmoid",
             "sin",
             "sinh",
             "special_expit",
             "special_expm1",
             "special_log1p",
             "special_logsumexp",
             "sqrt",
             "sub.Tensor",
             "subtract.Tensor",
             "tan",
             "tanh",
             "true_divide.Tensor",
             "composition::shared_input"});
  expect_of(registry,
            in_derivative("throws_when_compiled", "gives a real operand a complex gradient",
                          "promoted*,real_with_complex,complex_number"),
            {"add.Tensor", "addcmul", "cat", "div.Tensor", "div.Tensor_mode", "divide.Tensor",
             "divide.Tensor_mode", "mul.Scalar", "mul.Tensor", "multiply.Scalar", "multiply.Tensor",
             "pow.Scalar", "pow.Tensor_Scalar", "pow.Tensor_Tensor", "rsub.Tensor", "stack",
             "sub.Tensor", "subtract.Tensor", "true_divide.Tensor"});
  expect_of(registry,
            in_derivative("throws_when_compiled", "gives a real operand a complex gradient", "*",
                          "complex*"),
            {"conv1d", "conv1d.padding", "conv_transpose1d"});
  expect_of(registry,
            in_derivative("throws_when_compiled", "calls sign, which refuses complex numbers", "*",
                          "complex*"),
            {"abs", "absolute"});
  expect_of(registry,
            in_derivative("value_mismatch", "differs at a bound or a tie", "special_points"),
            {"hardtanh", "max.other", "min.other"});
  ExpectedFailure at_bounds = in_derivative("value_mismatch", "differs at a bound", "on_bounds");
  at_bounds.since = "2.9";
  expect_of(registry, at_bounds, {"clamp", "clamp.Tensor", "clip", "clip.Tensor"});
  expect_of(registry,
            in_derivative("value_mismatch", "is not finite at a base of zero",
                          "base_zero,special_points", "float*"),
            {"pow.Scalar", "pow.Tensor_Tensor"});
  expect_of(registry,
            in_derivative("value_mismatch", "is NaN for a constant or a single element",
                          "constant,biased_keepdim"),
            {"std.correction", "std.dim"});
  expect_of(registry, in_derivative("missing_tensor", "gives tensor bounds no gradient"),
            {"clamp.Tensor", "clip.Tensor"});
  expect_of(registry,
            in_derivative("throws_when_compiled", "fails unless every output is used", "*+output*"),
            {"native_batch_norm"});
}

void expect_stages(Registry& registry) {
  expect_of(
      registry,
      in_stage("throws_when_compiled", "the peephole pass takes a complex factor for a double"),
      {"conv1d", "conv1d.padding", "conv_transpose1d", "mul.Scalar", "multiply.Scalar"});
  expect_of(
      registry,
      in_stage("throws_when_compiled", "remove_mutation calls aten::copy, which has no derivative"),
      {"composition::fill_empty_like"});
  expect_of(
      registry,
      in_stage("throws_when_compiled", "the fuser takes on a complex result, and has no such dtype",
               "to_complex,complex_number"),
      {"pow.Tensor_Scalar", "to.dtype", "to.dtype_layout"});
  expect_of(registry,
            in_stage("value_mismatch,wrong_node", "the fuser rounds halves away from zero",
                     "special_points"),
            {"round"});
  expect_of(registry, in_stage("value_mismatch,wrong_node", "the fuser's frac is x - floor(x)"),
            {"frac"});
}

void expect_tracer(Registry& registry) {
  expect_of(registry,
            in_tracer("shape_mismatch,value_mismatch",
                      "records the out= form as the binary operator", "out"),
            {"max", "min"});
  expect_of(registry, in_tracer("value_mismatch", "leaves out a call that returns nothing"),
            {"_fused_adagrad_", "_fused_adagrad_.tensor_lr", "_fused_adam_",
             "_fused_adam_.tensor_lr", "_fused_adamw_", "_fused_adamw_.tensor_lr", "_fused_sgd_",
             "_fused_sgd_.tensor_lr", "set_data"});
  expect_of(
      registry, in_tracer("unchecked", "has no form for one of its arguments"),
      {"_batch_norm_impl_index", "_batch_norm_impl_index_backward", "_convolution_double_backward",
       "_slow_conv2d_backward.output_mask", "batch_norm_backward", "convolution_backward",
       "gradient.scalarrayarray", "gradient.scalarrayint", "grid_sampler_2d_backward",
       "grid_sampler_3d_backward", "native_batch_norm_backward", "native_group_norm_backward",
       "native_layer_norm_backward", "view.dtype"});
  expect_of(registry, in_tracer("unchecked", "records neither data nor a resize"),
            {"data", "resize_", "resize_as_", "nn.CrossMapLRN2d"});
}

}  // namespace

CCT_REGISTER(torchscript_faults, registry) {
  expect_derivatives(registry);
  expect_stages(registry);
  expect_tracer(registry);
  expect_of(registry,
            {.rule = "unchecked",
             .reason = "it returns no tensor, so a compiler makes no graph of it",
             .checks = "compiled,stages"},
            {"_choose_qparams_per_tensor",
             "_debug_has_internal_overlap",
             "_has_compatible_shallow_copy_type",
             "_is_zerotensor",
             "_local_scalar_dense",
             "_nnpack_available",
             "_use_cudnn_rnn_flatten_weight",
             "_validate_sparse_bsc_tensor_args",
             "_validate_sparse_bsr_tensor_args",
             "_validate_sparse_compressed_tensor_args",
             "_validate_sparse_coo_tensor_args",
             "_validate_sparse_csc_tensor_args",
             "_validate_sparse_csr_tensor_args",
             "_version",
             "allclose",
             "can_cast",
             "cudnn_is_acceptable",
             "dim",
             "equal",
             "get_device",
             "is_complex",
             "is_conj",
             "is_contiguous",
             "is_contiguous.memory_format",
             "is_distributed",
             "is_floating_point",
             "is_inference",
             "is_leaf",
             "is_neg",
             "is_nonzero",
             "is_same_size",
             "is_signed",
             "is_vulkan_available",
             "item",
             "numel",
             "output_nr",
             "promote_types",
             "result_type.Scalar",
             "result_type.Scalar_Scalar",
             "result_type.Scalar_Tensor",
             "result_type.Tensor",
             "retains_grad",
             "size.int",
             "storage_offset",
             "stride.int",
             "sym_is_contiguous",
             "sym_numel",
             "sym_size.int",
             "sym_storage_offset",
             "sym_stride.int"});
}

}  // namespace cct::opinfo
