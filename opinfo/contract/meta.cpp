#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(meta_faults, registry) {
  expect_of(registry,
            {.rule = "meta_mismatch",
             .reason = "by design, it casts only tensors of a device for which autocast is on",
             .checks = "meta"},
            {"_autocast_to_full_precision", "_autocast_to_reduced_precision"});
  expect_of(registry,
            {.rule = "meta_mismatch",
             .reason = "on Meta tensors, _stack_out concatenates along the existing dim",
             .checks = "meta",
             .variants = "out"},
            {"_stack"});
  expect_of(registry,
            {.rule = "meta_mismatch",
             .reason = "the composite that Meta tensors run gives a contiguous result, and the CPU "
                       "kernel keeps channels-last",
             .checks = "meta"},
            {"native_channel_shuffle", "pixel_unshuffle"});
  expect_of(registry,
            {.rule = "meta_mismatch",
             .reason = "for an empty batch, the composite that Meta tensors run gives the "
                       "statistics other sizes",
             .checks = "meta",
             .samples = "empty_batch",
             .with_python = false},
            {"native_layer_norm"});
  expect_of(
      registry,
      {.rule = "meta_mismatch",
       .reason = "the CPU kernel restrides its output to channels-last, which the meta function "
                 "does not know of",
       .checks = "meta"},
      {"reflection_pad3d", "reflection_pad3d_backward", "replication_pad2d", "replication_pad3d"});
  expect_of(
      registry,
      {.rule = "meta_mismatch",
       .reason = "the meta function always gives a contiguous result, and the kernel restrides it",
       .checks = "meta"},
      {"slow_conv_transpose2d"});
  expect_of(registry,
            {.rule = "meta_throws",
             .reason = "math_group_norm calls view on a channels-last input",
             .checks = "meta",
             .until = "2.14",
             .with_python = false},
            {"group_norm"});
}

}  // namespace cct::opinfo
