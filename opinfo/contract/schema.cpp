#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(schema_faults, registry) {
  expect_of(registry,
            {.rule = "undeclared_write",
             .reason = "it updates the running statistics, which its schema does not mark",
             .checks = "schema",
             .at = "running_*"},
            {"batch_norm", "instance_norm", "native_batch_norm"});
  expect_of(registry,
            {.rule = "undeclared_alias",
             .reason = "by design, it returns a view that autograd is not told of",
             .checks = "schema"},
            {"_unsafe_view", "lift", "unsafe_split.Tensor", "unsafe_split_with_sizes"});
  expect_of(registry,
            {.rule = "unwritten_memory",
             .reason = "log_alpha is left unwritten past each target's length",
             .checks = "schema"},
            {"_ctc_loss", "_ctc_loss.Tensor"});
  expect_of(registry,
            {.rule = "unwritten_memory",
             .reason = "the norms of a strided weight are written as if they were contiguous",
             .checks = "schema"},
            {"_weight_norm_interface"});
  expect_of(registry,
            {.rule = "backward_overwrites",
             .reason = "mkldnn_rnn_layer_backward writes the workspace that the forward saved",
             .checks = "schema",
             .at = "a tensor that the forward saved"},
            {"lstm.input", "nn.LSTM"});
}

}  // namespace cct::opinfo
