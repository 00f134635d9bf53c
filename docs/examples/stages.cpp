#include <ATen/ATen.h>
#include <cct/stages.h>
#include <gtest/gtest.h>
#include <torch/csrc/jit/ir/ir.h>

namespace {

// A faulty pass, which takes subtraction to commute.
void swap_operands(const std::shared_ptr<torch::jit::Graph>& graph) {
  for (torch::jit::Node* node : graph->nodes()) {
    if (node->kind() == c10::aten::sub) node->permuteInputs({1, 0, 2});
  }
}

at::Tensor gap(const at::Tensor& x) {
  const at::Tensor difference = x.sin() - x;
  return difference.exp();
}

TEST(StagesExample, APassOfYourOwn) {
  cct::StageOptions options{.stop_at_first = true};
  options.pipeline.insert(options.pipeline.begin(), {"swap_operands", swap_operands});
  const cct::Result result = cct::verify_stages(gap, {at::linspace(1, 2, 3)}, options);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].phase, "swap_operands");
  EXPECT_EQ(result.findings[0].node, "aten::sub");
}

}  // namespace
