// The faults of the Meta kernels that `import torch` registers, which a C++ process does not have.
#include "contract/faults.h"

namespace cct::opinfo {
namespace {

constexpr const char* kNeedsItsDevice =
    "by design, its Python Meta kernel gives what the CPU's does only for a fake tensor, which "
    "knows its device";

ExpectedFailure python_meta_differs(std::string reason, std::string since = "",
                                    std::string until = "") {
  return {.rule = "meta_mismatch",
          .reason = std::move(reason),
          .checks = "meta",
          .since = std::move(since),
          .until = std::move(until),
          .with_python = true};
}

}  // namespace

CCT_REGISTER(python_meta_faults, registry) {
  ExpectedFailure keeps_statistics = python_meta_differs(
      "even for a fake CPU tensor, its out= form gives the saved statistics CUDA's sizes");
  keeps_statistics.variants = "out";
  expect_of(registry, keeps_statistics,
            {"_batch_norm_no_update", "_native_batch_norm_legit_no_training"});
  ExpectedFailure counts_a_bag_more = python_meta_differs(
      "with include_last_offset, its Python Meta kernel gives bag_size an element too many");
  counts_a_bag_more.samples = "last_offset";
  expect_of(registry, counts_a_bag_more, {"embedding_bag.padding_idx"});
  expect_of(registry, python_meta_differs(kNeedsItsDevice),
            {"_batch_norm_no_update", "_convolution", "_convolution.deprecated", "_embedding_bag",
             "_fft_r2c", "_linalg_svd", "_native_batch_norm_legit",
             "_native_batch_norm_legit_no_training", "embedding_bag", "embedding_bag.padding_idx",
             "fft_rfft2", "fft_rfftn", "linalg_eig", "linalg_svd", "max_unpool2d",
             "native_batch_norm", "reflection_pad2d", "svd"});
  expect_of(registry,
            python_meta_differs("for a channels-last input, its Python Meta kernel and the CPU "
                                "kernel choose different memory formats"),
            {"_upsample_lanczos2d_aa_backward", "channel_shuffle", "reflection_pad2d_backward",
             "replication_pad2d_backward", "replication_pad3d_backward"});
  expect_of(registry,
            python_meta_differs("its Python decomposition gives the norm contiguous strides, and "
                                "the CPU kernel those of g"),
            {"_weight_norm_interface"});
  expect_of(registry,
            python_meta_differs(
                "its Python decomposition gives a contiguous result for a channels-last input", "",
                "2.14"),
            {"group_norm"});
  expect_of(registry,
            python_meta_differs("its Python decomposition gives a real result for complex ends"),
            {"linspace.Tensor_Tensor", "logspace.Tensor_Tensor"});
  expect_of(registry,
            python_meta_differs("when it drops nothing, its Python decomposition returns the input "
                                "itself, and the CPU kernel a copy"),
            {"native_dropout"});
  expect_of(registry, python_meta_differs(kNeedsItsDevice, "2.9"),
            {"conv2d", "conv2d.padding", "conv_transpose2d.input", "convolution"});

  expect_of(registry,
            python_meta_differs("its Python Meta kernel gives logsumexp in float32 for any input",
                                "", "2.8"),
            {"_scaled_dot_product_flash_attention_for_cpu"});
  expect_of(
      registry,
      python_meta_differs(
          "its Python Meta kernel gives contiguous gradients for a channels-last input", "", "2.8"),
      {"convolution_backward"});
  expect_of(registry,
            {.rule = "meta_throws",
             .reason = "its Python decomposition returns a value, where the schema returns none",
             .checks = "meta",
             .variants = "out",
             .until = "2.8",
             .with_python = true},
            {"unbind_copy.int"});
}

}  // namespace cct::opinfo
