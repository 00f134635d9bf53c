#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(vmap_faults, registry) {
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "the rule of _cdist_backward gives every entry the first one's gradient",
             .checks = "vmap"},
            {"cdist", "_cdist_forward", "_cdist_backward"});
  expect_of(
      registry,
      {.rule = "vmap_mismatch",
       .reason = "the rule lines the values up with the wrong dims when the indices are batched",
       .checks = "vmap"},
      {"index_put", "_index_put_impl_"});
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "the rule leaves the batch dim of an empty index where it is",
             .checks = "vmap"},
            {"index.Tensor", "_unsafe_index.Tensor"});
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "running statistics whose batch dim is not first are updated in a copy",
             .checks = "vmap"},
            {"_native_batch_norm_legit"});
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "with no dim, the rule keeps one dim and not all",
             .checks = "vmap"},
            {"aminmax", "argmax", "argmin"});
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "the rule takes the grid's batch dim to be first",
             .checks = "vmap",
             .until = "2.14"},
            {"grid_sampler", "grid_sampler_2d", "grid_sampler_3d"});
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "with only the value batched, every entry is filled into the same memory",
             .checks = "vmap"},
            {"index_fill.int_Tensor"});
  expect_of(registry,
            {.rule = "vmap_mismatch",
             .reason = "the rule takes the dtype from its tensors, and not the default one",
             .checks = "vmap"},
            {"linspace.Tensor_Tensor", "logspace.Tensor_Tensor"});
  expect_of(
      registry,
      {.rule = "vmap_mismatch",
       .reason = "the rule of masked_select_backward does not broadcast the input to the mask",
       .checks = "vmap"},
      {"masked_select", "masked_select_backward"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "the rule passes channels_last on for a tensor that has gained a dim",
             .checks = "vmap"},
            {"_to_copy", "to.dtype", "to.dtype_layout"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "the rule takes no dim of a tensor that has none",
             .checks = "vmap"},
            {"flip"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "the rule takes no dim of a tensor that has none",
             .checks = "vmap"},
            {"squeeze.dim"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "the rule takes no dim of a tensor that has none",
             .checks = "vmap",
             .since = "2.9"},
            {"squeeze_copy.dim"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "the rule flattens the input and the target before they are broadcast",
             .checks = "vmap"},
            {"huber_loss", "mse_loss", "smooth_l1_loss"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "a batched weight no longer promotes as a tensor with no dims does",
             .checks = "vmap"},
            {"lerp.Tensor"});
  expect_of(registry,
            {.rule = "vmap_throws",
             .reason = "the rule takes a batch of vectors for a matrix",
             .checks = "vmap"},
            {"linalg_lstsq"});
  expect_of(
      registry,
      {.rule = "vmap_throws",
       .reason = "the rules assert that the statistics are batched only when the input is",
       .checks = "vmap"},
      {"native_batch_norm_backward", "native_group_norm_backward", "native_layer_norm_backward"});
}

}  // namespace cct::opinfo
