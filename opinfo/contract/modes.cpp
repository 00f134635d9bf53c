#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(modes_faults, registry) {
  const auto expect = [&](const char* rule, const char* reason,
                          std::initializer_list<std::string> entries, const char* variants = "*") {
    expect_of(registry, {.rule = rule, .reason = reason, .checks = "modes", .variants = variants},
              entries);
  };

  expect("autocast_throws",
         "autocast narrows the product inside pinv, whose formula then mixes it with the input",
         {"linalg_pinv", "linalg_pinv.atol_rtol_float", "linalg_pinv.atol_rtol_tensor",
          "linalg_pinv.rcond_tensor"});
  expect("autocast_throws",
         "autocast narrows the product inside it, and only cdist itself has a rule against that",
         {"_cdist_forward", "_euclidean_dist"});
  expect("autocast_throws",
         "autocast narrows the products inside it, and its formula has the wide inputs",
         {"_foreach_mm"});
  expect("autocast_throws",
         "autocast narrows the addmm inside _sparse_addmm, whose formula has the wide inputs",
         {"_sparse_mm"});
  expect("autocast_throws",
         "autocast should leave a call with out= alone, but narrows the products inside it",
         {"affine_grid_generator", "chain_matmul", "conv_tbc", "inner", "linalg_matrix_power",
          "linalg_multi_dot", "matrix_power", "tensordot"},
         "out");
  expect("autocast_throws", "it copies narrow logits into a tensor of the input's dtype",
         {"nn.AdaptiveLogSoftmaxWithLoss"});

  expect("offload_mismatch",
         "the formula asks whether the saved input is contiguous, to tell whether the forward "
         "transposed it",
         {"det", "linalg_det", "_linalg_det", "logdet", "slogdet", "linalg_slogdet",
          "_linalg_slogdet"});
  expect("offload_mismatch", "the noise is saved before the kernel writes it",
         {"rrelu", "rrelu_with_noise", "nn.RReLU"});
  expect(
      "offload_mismatch",
      "slow_conv2d_backward reads a strided input as if it were contiguous, which a moved one is",
      {"thnn_conv2d", "_slow_conv2d_forward"});
  expect("checkpoint_mismatch",
         "functions::CrossMapLRN2d::backward asks for its saved tensors more than once",
         {"nn.CrossMapLRN2d"});

  expect("inference_mismatch", "by design: an inference tensor has no version", {"_version"});

  expect("default_dtype",
         "linalg_det_backward calls where on two numbers, which gives the default dtype",
         {"det", "linalg_det", "_linalg_det"});
  expect("default_dtype",
         "the formula for reflection calls where on two numbers, which gives the default dtype",
         {"grid_sampler_2d_backward", "grid_sampler_3d_backward"});
  expect("default_dtype", "its results are made with no dtype", {"choose_qparams_optimized"});
}

}  // namespace cct::opinfo
