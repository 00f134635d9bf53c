#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(layout_faults, registry) {
  expect_of(registry,
            {.rule = "layout_throws",
             .reason = "the fallback for lazy bits asserts that the one written argument with such "
                       "a bit is the first result",
             .checks = "layout"},
            {"_batch_norm_no_update",
             "_batch_norm_with_update",
             "_ctc_loss",
             "_ctc_loss.Tensor",
             "_fused_moving_avg_obs_fq_helper",
             "_linalg_det",
             "_linalg_eigh",
             "_linalg_slogdet",
             "_linalg_solve_ex",
             "_linalg_svd",
             "_native_batch_norm_legit",
             "_native_batch_norm_legit.no_stats",
             "_native_batch_norm_legit_no_training",
             "_weight_norm_interface",
             "_weight_norm_interface_backward",
             "aminmax",
             "convolution_backward",
             "fused_moving_avg_obs_fake_quant",
             "geqrf",
             "grid_sampler_2d_backward",
             "grid_sampler_3d_backward",
             "histogram.bin_ct",
             "histogram.bins_tensor",
             "linalg_eig",
             "linalg_eigh",
             "linalg_lstsq",
             "linalg_lu",
             "linalg_polar",
             "linalg_qr",
             "linalg_slogdet",
             "linalg_svd",
             "linalg_svdvals",
             "log_sigmoid_forward",
             "lu_unpack",
             "multilabel_margin_loss_forward",
             "native_batch_norm",
             "native_group_norm",
             "native_layer_norm",
             "nll_loss2d_forward",
             "nll_loss_forward",
             "rrelu_with_noise",
             "slogdet",
             "std_mean.correction",
             "svd",
             "triangular_solve",
             "var_mean.correction"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason = "batch norm's backward reads a channels-last tensor that has a dim of size 1 as "
                 "if it were contiguous",
       .checks = "layout",
       .variants = "base",
       .at = "input,grad_out*"},
      {"batch_norm", "native_batch_norm", "_batch_norm_impl_index", "_batch_norm_no_update",
       "_batch_norm_with_update", "_native_batch_norm_legit", "_native_batch_norm_legit.no_stats",
       "_native_batch_norm_legit_no_training", "native_batch_norm_backward"});
  expect_of(
      registry,
      {.rule = "layout_mismatch,form_mismatch",
       .reason = "batch norm's out= form writes in its input's memory format, whatever that of out",
       .checks = "layout",
       .at = "input,out,aten::*"},
      {"native_batch_norm", "_batch_norm_with_update", "_native_batch_norm_legit",
       "_native_batch_norm_legit.no_stats"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason =
           "batch norm's backward reads the weight and the statistics as if they were contiguous",
       .checks = "layout",
       .at = "weight,running_*,save_*"},
      {"native_batch_norm_backward", "batch_norm_backward", "_batch_norm_impl_index_backward",
       "nn.BatchNorm1d", "nn.BatchNorm1d.eval"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "mean and rstd are read as if they were contiguous",
             .checks = "layout"},
            {"native_layer_norm_backward"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason = "the fused kernels walk parameters, gradients and state in memory order",
       .checks = "layout"},
      {"_fused_sgd_", "_fused_sgd_.tensor_lr", "_fused_adam_", "_fused_adam_.tensor_lr",
       "_fused_adamw_", "_fused_adamw_.tensor_lr", "_fused_adagrad_", "_fused_adagrad_.tensor_lr"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the offsets into concatenated targets ignore their stride",
             .checks = "layout",
             .at = "targets"},
            {"_ctc_loss", "_ctc_loss.Tensor", "ctc_loss.IntList", "ctc_loss.Tensor"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "offset2bag is empty on the fast path alone, so its size depends on strides",
             .checks = "layout"},
            {"_embedding_bag", "embedding_bag", "embedding_bag.padding_idx"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "bag_size is read as if it were contiguous",
             .checks = "layout"},
            {"_embedding_bag_dense_backward"});
  expect_of(registry,
            {.rule = "layout_throws",
             .reason = "the backward refuses strided offsets, which the forward accepts",
             .checks = "layout"},
            {"_embedding_bag"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "by design, it factors the transpose of a contiguous matrix, so its LU "
                       "depends on strides",
             .checks = "layout"},
            {"_linalg_det", "_linalg_slogdet"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason = "the result has the strides of self, and is written as if it were contiguous",
       .checks = "layout"},
      {"_masked_softmax"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the weight is read as if it were contiguous",
             .checks = "layout"},
            {"_rowwise_prune"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the input is read as if it were contiguous",
             .checks = "layout"},
            {"choose_qparams_optimized"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the kernels take the last stride of query and out to be 1",
             .checks = "layout"},
            {"_scaled_dot_product_flash_attention_for_cpu",
             "_scaled_dot_product_flash_attention_for_cpu_backward"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "slow_conv2d_backward reads a strided input as if it were contiguous",
             .checks = "layout"},
            {"thnn_conv2d", "_slow_conv2d_forward", "_slow_conv2d_backward.output_mask"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason =
           "the forward reads v and g as if they were contiguous, and the backward its gradient",
       .checks = "layout"},
      {"_weight_norm_interface", "_weight_norm_interface_backward"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason = "the indices are read, and grad_input is written, as if they were contiguous",
       .checks = "layout"},
      {"adaptive_max_pool3d_backward", "fractional_max_pool2d_backward",
       "fractional_max_pool3d_backward"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "batch_sizes is read as if it were contiguous",
             .checks = "layout"},
            {"gru.data", "lstm.data", "rnn_relu.data", "rnn_tanh.data"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "a composite reads memory, and ignores the negative bit",
             .checks = "layout"},
            {"max_pool1d", "nn.MaxPool1d"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "its path for plain tensors ignores the negative bit",
             .checks = "layout",
             .since = "2.9"},
            {"quantile", "quantile.scalar", "nanquantile", "nanquantile.scalar"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the kernel takes a stride of 0 for 1",
             .checks = "layout"},
            {"median.dim", "nanmedian.dim"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason =
           "it frames its input with as_strided, whose backward is wrong for overlapping elements",
       .checks = "layout"},
      {"stft"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "it loses the negative bit of out",
             .checks = "layout",
             .variants = "out"},
            {"linalg_solve_triangular"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the softmax kernels write out= as if it were contiguous",
             .checks = "layout",
             .variants = "out"},
            {"_softmax", "_log_softmax", "_softmax_backward_data", "_log_softmax_backward_data"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the antialiased kernels write out= as if it were contiguous",
             .checks = "layout",
             .variants = "out",
             .until = "2.15"},
            {"_upsample_bicubic2d_aa", "_upsample_bilinear2d_aa", "_upsample_lanczos2d_aa"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "grad_input is written as if it were contiguous",
             .checks = "layout",
             .variants = "out"},
            {"upsample_bicubic2d_backward"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the pooling kernels write out= as if it were contiguous",
             .checks = "layout",
             .variants = "out"},
            {"adaptive_avg_pool3d", "adaptive_max_pool3d", "avg_pool3d", "avg_pool3d_backward",
             "fractional_max_pool2d", "fractional_max_pool3d"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the columns are written as if out= were contiguous",
             .checks = "layout",
             .variants = "out"},
            {"col2im", "im2col"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the kernel writes out= as if it were contiguous",
             .checks = "layout",
             .variants = "out"},
            {"slow_conv_transpose2d", "slow_conv_transpose3d"});
  expect_of(registry,
            {.rule = "layout_mismatch",
             .reason = "the kernel copies into out= as if it were contiguous",
             .checks = "layout",
             .variants = "out"},
            {"narrow_copy"});
  expect_of(
      registry,
      {.rule = "layout_mismatch",
       .reason = "oneDNN's kernel writes a temporary for a strided out=, and never copies it back",
       .checks = "layout",
       .variants = "out"},
      {"gelu"});
  expect_of(registry,
            {.rule = "layout_throws",
             .reason = "the backward refuses a strided grad_output",
             .checks = "layout"},
            {"_grouped_mm"});
  expect_of(registry,
            {.rule = "layout_throws",
             .reason = "max_pool_double_backward calls view on the indices",
             .checks = "layout"},
            {"adaptive_max_pool2d_backward", "max_pool2d_with_indices_backward",
             "max_pool3d_with_indices_backward"});
  expect_of(
      registry,
      {.rule = "layout_throws",
       .reason = "the backward refuses an unbatched grad_output whose strides look channels-last",
       .checks = "layout"},
      {"max_pool3d_with_indices"});
  expect_of(
      registry,
      {.rule = "layout_throws",
       .reason = "the backward makes grad_input with the input's strides, and then refuses it",
       .checks = "layout",
       .variants = "base"},
      {"nll_loss2d", "nll_loss2d_forward", "nn.NLLLoss"});
  expect_of(registry,
            {.rule = "form_mismatch",
             .reason = "the out= form does not give the reduced loss",
             .checks = "layout"},
            {"binary_cross_entropy"});
}

}  // namespace cct::opinfo
