// The operators' faults under the check `device` on lazy. See docs/findings/modules-and-devices.md.
#include "contract/faults.h"

namespace cct::opinfo {
namespace {

constexpr const char* kNoMetaKernel =
    "functionalization needs a Meta kernel for a write, and C++ has none that works";

void expect_on_lazy(Registry& registry, ExpectedFailure failure,
                    std::initializer_list<std::string> entries) {
  failure.checks = "device";
  failure.devices = "lazy";
  if (failure.since.empty()) failure.since = "2.9";  // 2.8 has other faults there.
  expect_of(registry, failure, entries);
}

void expect_what_lazy_lacks(Registry& registry) {
  expect_on_lazy(
      registry,
      {.rule = "throws_on_device", .reason = kNoMetaKernel, .at = "backward", .since = "2.15"},
      {"fmax", "fmin"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "lazy has no sparse tensors",
                  .at = "forward,backward"},
                 {"_embedding_bag",
                  "_embedding_bag_sparse_backward",
                  "_gather_sparse_backward",
                  "_sparse_bsc_tensor_unsafe",
                  "_sparse_bsr_tensor_unsafe",
                  "_sparse_compressed_tensor_unsafe",
                  "_sparse_coo_tensor_unsafe",
                  "_sparse_csc_tensor_unsafe",
                  "_sparse_csr_tensor_unsafe",
                  "_validate_sparse_bsc_tensor_args",
                  "_validate_sparse_bsr_tensor_args",
                  "_validate_sparse_compressed_tensor_args",
                  "_validate_sparse_csc_tensor_args",
                  "_validate_sparse_csr_tensor_args",
                  "embedding",
                  "embedding_sparse_backward",
                  "gather",
                  "sparse_bsc_tensor.ccol_row_value",
                  "sparse_bsc_tensor.ccol_row_value_size",
                  "sparse_bsr_tensor.crow_col_value",
                  "sparse_bsr_tensor.crow_col_value_size",
                  "sparse_coo_tensor.indices",
                  "sparse_coo_tensor.indices_size",
                  "sparse_csc_tensor.ccol_row_value",
                  "sparse_csc_tensor.ccol_row_value_size",
                  "sparse_csr_tensor.crow_col_value",
                  "sparse_csr_tensor.crow_col_value_size",
                  "to_sparse",
                  "to_sparse.sparse_dim",
                  "to_sparse_bsc",
                  "to_sparse_bsr",
                  "to_sparse_csc",
                  "to_sparse_csr"});
  expect_on_lazy(
      registry,
      {.rule = "throws_on_device",
       .reason = "a kernel that runs below functionalization takes a view, which lazy cannot"},
      {"_chunk_cat",
       "_euclidean_dist",
       "_pack_padded_sequence",
       "_reshape_copy",
       "_stack",
       "_thnn_differentiable_gru_cell_backward",
       "_thnn_differentiable_lstm_cell_backward",
       "adaptive_avg_pool1d",
       "addr",
       "affine_grid_generator",
       "all.dims",
       "any.dims",
       "avg_pool1d",
       "cdist",
       "cholesky_solve",
       "conv_tbc",
       "gru.data",
       "gru_cell",
       "isinf",
       "linalg_lstsq",
       "linalg_pinv",
       "linalg_pinv.atol_rtol_float",
       "linalg_pinv.atol_rtol_tensor",
       "linear",
       "lstm_cell",
       "masked_scatter",
       "masked_scatter_backward",
       "masked_select",
       "masked_select_backward",
       "mvlgamma",
       "pinverse",
       "special_multigammaln",
       "unsafe_chunk",
       "unsafe_split.Tensor",
       "unsafe_split_with_sizes"});
  expect_on_lazy(registry, {.rule = "throws_on_device", .reason = kNoMetaKernel},
                 {"_foreach_abs",
                  "_foreach_addcdiv.Tensor",
                  "_foreach_addcmul.Tensor",
                  "_foreach_max",
                  "_fused_adagrad_",
                  "_fused_adagrad_.tensor_lr",
                  "_fused_adam_",
                  "_fused_adam_.tensor_lr",
                  "_fused_adamw_",
                  "_fused_adamw_.tensor_lr",
                  "_fused_sgd_",
                  "_fused_sgd_.tensor_lr",
                  "abs",
                  "absolute",
                  "clamp",
                  "clip",
                  "conj_physical",
                  "corrcoef",
                  "floor_divide.Scalar",
                  "grid_sampler_2d_backward",
                  "grid_sampler_3d_backward",
                  "linalg_cond",
                  "linalg_cond.p_str",
                  "logical_and",
                  "logical_not",
                  "logical_or",
                  "logical_xor",
                  "max",
                  "median",
                  "min",
                  "mvlgamma",
                  "nan_to_num",
                  "nanmean",
                  "nanmedian",
                  "nanquantile",
                  "nanquantile.scalar"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "functionalization has no kernel for this form",
                  .at = "forward"},
                 {"empty.out", "lift", "polygamma_", "std.dim", "svd"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "functionalization refuses a write through as_strided",
                  .samples = "square+*",
                  .at = "forward"},
                 {"fill_diagonal_"});
  expect_on_lazy(
      registry,
      {.rule = "throws_on_device",
       .reason = "a composite reads memory or calls the CPU's kernel directly",
       .at = "forward"},
      {"_batch_norm_impl_index", "_batch_norm_no_update", "_convolution", "_convolution.deprecated",
       "_grid_sampler_2d_cpu_fallback", "_grid_sampler_2d_cpu_fallback_backward", "_grouped_mm",
       "_reshape_from_tensor", "_rowwise_prune", "_saturate_weight_to_fp16", "_sobol_engine_draw",
       "_sobol_engine_ff_", "_sobol_engine_initialize_state_", "_sobol_engine_scramble_",
       "kaiser_window", "set_.source_Tensor_storage_offset"});
  expect_on_lazy(
      registry,
      {.rule = "crash", .reason = "_lazy_clone reads a storage, and a lazy tensor has none"},
      {"_lazy_clone"});
  expect_on_lazy(registry,
                 {.rule = "value_mismatch",
                  .reason = "a lazy tensor has no strides, offset or conjugate bit of its own",
                  .samples = "*+*,image"},
                 {"_debug_has_internal_overlap", "is_conj", "is_contiguous",
                  "is_contiguous.memory_format", "storage_offset", "stride.int",
                  "sym_is_contiguous", "sym_storage_offset", "sym_stride.int"});
  expect_on_lazy(
      registry,
      {.rule = "value_mismatch,throws_on_device",
       .reason = "slice_inverse reads memory around its argument, and a lazy tensor has none"},
      {"slice_inverse"});
}

void expect_faults_of_its_kernels(Registry& registry) {
  expect_on_lazy(registry,
                 {.rule = "wrong_device,throws_on_device",
                  .reason = "ts_eager_fallback leaves a list of results on the CPU"},
                 {"chunk", "gru.input", "histogramdd", "histogramdd.int_bins", "lstm.data",
                  "lstm.input", "rnn_relu.data", "rnn_relu.input", "rnn_tanh.data",
                  "rnn_tanh.input", "split.Tensor", "split.sizes", "split_copy.Tensor",
                  "split_with_sizes", "split_with_sizes_copy", "unbind.int", "unbind_copy.int"});
  expect_on_lazy(registry,
                 {.rule = "wrong_device,throws_on_device",
                  .reason = "ts_eager_fallback takes the device of its result from a number"},
                 {"special_xlog1py.self_scalar", "special_xlogy.self_scalar",
                  "special_zeta.self_scalar", "xlogy.Scalar_Self"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "the derivative of sgn is a ZeroTensor, and a lazy one can be neither "
                            "negated nor added in place",
                  .at = "double_backward"},
                 {"_cdist_backward", "_pdist_backward", "dist", "l1_loss", "linalg_vector_norm",
                  "norm.Scalar", "pairwise_distance", "renorm", "special_i0e", "special_i1e"});
  expect_on_lazy(
      registry,
      {.rule = "throws_on_device",
       .reason =
           "convolution_backward's shape function gives two results for three if there is no bias",
       .at = "forward,backward"},
      {"convolution", "convolution_backward", "slow_conv3d_forward", "slow_conv_dilated2d",
       "slow_conv_dilated3d", "slow_conv_transpose2d", "slow_conv_transpose3d"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "lazy cannot return a result that the kernel leaves undefined",
                  .at = "forward"},
                 {"_batch_norm_impl_index_backward", "native_batch_norm_backward",
                  "native_group_norm_backward", "native_layer_norm_backward"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "index_select's shape function refuses a scalar",
                  .samples = "scalar",
                  .at = "forward,backward"},
                 {"index_add", "index_copy", "index_select", "index_select_backward"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "index_add's Meta kernel selects from an empty source",
                  .samples = "empty_index",
                  .at = "forward"},
                 {"index_add"});
  // MALLOC_PERTURB_ changes the size that it reads.
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "fft_r2c_backward reads its gradient's sizes from freed memory",
                  .at = "double_backward"},
                 {"_fft_c2r", "fft_hfft", "fft_hfft2", "fft_hfftn", "fft_irfft", "fft_irfft2",
                  "fft_irfftn", "istft"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "arange does not resize the slice that it is given as out",
                  .at = "forward"},
                 {"fft_fftfreq"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "with no running statistics, the saved mean has size [0]",
                  .at = "double_backward"},
                 {"batch_norm", "instance_norm"});
  expect_on_lazy(registry,
                 {.rule = "throws_on_device",
                  .reason = "lazy computes a float32 scalar times a number in float64",
                  .samples = "smoothed*",
                  .at = "backward"},
                 {"cross_entropy_loss"});
  expect_on_lazy(registry,
                 {.rule = "missing_tensor",
                  .reason = "lazy has a kernel for this composite, and no derivative"},
                 {"logdet", "std", "std.dim", "svd"});
  expect_on_lazy(registry,
                 {.rule = "missing_tensor",
                  .reason = "lazy's own backward of max_pool3d cannot be differentiated"},
                 {"max_pool3d"});
  expect_on_lazy(
      registry,
      {.rule = "dtype_mismatch,value_mismatch,throws_on_device",
       .reason = "the shape function gives the first input's dtype where the kernel gives another",
       .dtypes = "complex*"},
      {"linalg.eigh_moduli", "stack", "std", "std.correction", "std.dim"});
  expect_on_lazy(registry,
                 {.rule = "dtype_mismatch",
                  .reason = "the shape function makes the statistics float32",
                  .dtypes = "float64"},
                 {"native_batch_norm"});
  expect_on_lazy(registry,
                 {.rule = "shape_mismatch",
                  .reason = "the shape function is wrong for a broadcast or an empty input",
                  .samples = "input_broadcasts,broadcast,empty"},
                 {"masked_fill.Scalar", "pixel_unshuffle", "smooth_l1_loss"});
  expect_on_lazy(registry,
                 {.rule = "shape_mismatch,value_mismatch,throws_on_device",
                  .reason = "with out= and another written argument, functionalization puts each "
                            "result in the wrong one",
                  .variants = "out"},
                 {"_batch_norm_with_update", "_fused_moving_avg_obs_fq_helper",
                  "_native_batch_norm_legit", "rrelu_with_noise"});
  expect_on_lazy(registry,
                 {.rule = "value_mismatch",
                  .reason = "the out= form leaves its argument unwritten",
                  .variants = "out"},
                 {"linalg_matrix_rank", "linalg_matrix_rank.atol_rtol_float",
                  "linalg_matrix_rank.atol_rtol_tensor", "linalg_matrix_rank.tol_tensor"});
  expect_on_lazy(registry,
                 {.rule = "value_mismatch",
                  .reason = "instance_norm reads back statistics whose write no schema declares"},
                 {"instance_norm"});
  expect_on_lazy(registry,
                 {.rule = "value_mismatch",
                  .reason = "the Hessian for subclasses is NaN at a repeated singular value",
                  .samples = "identity",
                  .until = "2.14"},
                 {"_linalg_det", "det", "linalg_det"});
}

// Here lazy's answer is the right one, or as good.
void expect_faults_of_the_cpu(Registry& registry) {
  expect_on_lazy(registry,
                 {.rule = "value_mismatch",
                  .reason = "the formula for subclasses has no NaN beside an infinity",
                  .samples = "infinite"},
                 {"prod"});
  expect_on_lazy(
      registry,
      {.rule = "value_mismatch",
       .reason = "the CPU's out= form returns the first element's loss in place of their reduction",
       .variants = "out"},
      {"binary_cross_entropy"});
  expect_on_lazy(
      registry,
      {.rule = "shape_mismatch,value_mismatch",
       .reason = "the CPU's own result depends on strides",
       .samples = "*+strided"},
      {"_embedding_bag", "_embedding_bag_dense_backward", "_linalg_det", "_linalg_slogdet",
       "_native_batch_norm_legit.no_stats", "_slow_conv2d_backward.output_mask",
       "_slow_conv2d_forward", "_weight_norm_interface", "adaptive_max_pool3d_backward",
       "embedding_bag", "fractional_max_pool2d_backward", "fractional_max_pool3d_backward",
       "native_batch_norm", "rrelu_with_noise", "thnn_conv2d"});
}

}  // namespace

CCT_REGISTER(lazy_faults, registry) {
  expect_what_lazy_lacks(registry);
  expect_faults_of_its_kernels(registry);
  expect_faults_of_the_cpu(registry);
}

}  // namespace cct::opinfo
