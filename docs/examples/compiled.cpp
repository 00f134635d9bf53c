#include <cct/verify.h>
#include <gtest/gtest.h>
#include <torch/nn/modules.h>

namespace {

TEST(CompiledExample, AModuleAgainstTorchScript) {
  const torch::nn::Sequential model(torch::nn::Linear(4, 8), torch::nn::Tanh());
  const at::Tensor x = at::randn({2, 4}).requires_grad_();
  const cct::Result result = cct::verify_backward(model, cct::find_compiler("torchscript"), {x});
  EXPECT_EQ(result.verdict, cct::Verdict::Pass) << result;
}

// Takes the weights for constants, and so forgets their gradients.
class Forgetful : public cct::Compiler {
 public:
  std::string name() const override { return "forgetful"; }

  cct::Executable compile(const cct::EagerModel& model) const override {
    return [call = model.call, first = model.first_state](cct::Tensors inputs) {
      for (size_t i = first; i < inputs.size(); ++i) inputs[i] = inputs[i].detach();
      return call(inputs);
    };
  }
};

TEST(CompiledExample, ACompilerOfYourOwn) {
  const cct::Result result =
      cct::verify_backward(torch::nn::Linear(4, 8), Forgetful(), {at::randn({2, 4})});
  ASSERT_EQ(result.findings.size(), 2);
  EXPECT_EQ(result.findings[0].message, "grad(weight) is missing: only the reference has it.");
}

}  // namespace
