#include <absl/strings/match.h>
#include <cct/verify.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/nn/modules.h>

#include "support.h"

namespace cct {
namespace {

namespace nn = torch::nn;

nn::Sequential small_cnn() {
  const GeneratorScope generator(0);
  return nn::Sequential(nn::Conv2d(2, 4, 3), nn::BatchNorm2d(4), nn::ReLU(), nn::MaxPool2d(2),
                        nn::Flatten(), nn::Linear(36, 5));
}

nn::TransformerEncoderLayer transformer_block() {
  const GeneratorScope generator(0);
  const auto options = nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16).dropout(0);
  return nn::TransformerEncoderLayer(options);
}

// TorchScript, noting whether a backward of its own making was executed.
class Witnessed : public Compiler {
 public:
  std::string name() const override { return inner_->name(); }
  Abilities abilities() const override { return inner_->abilities(); }

  Executable compile(const EagerModel& model) const override {
    return [this, compiled = inner_->compile(model)](const Tensors& inputs) {
      Tensors outputs = compiled(inputs);
      const auto node = outputs[0].grad_fn();
      if (absl::StrContains(node->name(), "DifferentiableGraphBackward")) {
        outputs[0].register_hook([this](const at::Tensor& /*gradient*/) { ++own_backwards_; });
      }
      return outputs;
    };
  }

  int own_backwards() const { return own_backwards_; }

 private:
  const Compiler* inner_ = &find_compiler("torchscript");
  mutable int own_backwards_ = 0;
};

TEST(VerifyBackward, PassesACnnAgainstTorchScriptsOwnAutodiff) {
  const Witnessed torchscript;
  EXPECT_THAT(verify_backward(small_cnn(), torchscript, {input({3, 2, 8, 8})}), Passes());
  EXPECT_GE(torchscript.own_backwards(), 2);
}

TEST(VerifyBackward, PassesATransformerBlockAgainstTorchScriptsOwnAutodiff) {
  const Witnessed torchscript;
  EXPECT_THAT(verify_backward(transformer_block(), torchscript, {input({5, 3, 8})}), Passes());
  EXPECT_GE(torchscript.own_backwards(), 2);
}

TEST(Verify, FreezesAModelOnlyIfItLeavesItsStateAlone) {
  nn::Sequential cnn = small_cnn();
  const Result training = verify(cnn, find_compiler("frozen"), {input({3, 2, 8, 8})});
  EXPECT_EQ(training.verdict, Verdict::NotApplicable);
  EXPECT_THAT(training.reason, HasSubstr("1.running_mean"));
  cnn->eval();
  for (const char* compiler : {"frozen", "optimized", "functionalize"}) {
    EXPECT_THAT(verify(cnn, find_compiler(compiler), {input({3, 2, 8, 8})}), Passes());
  }
}

TEST(VerifyBackward, LeavesTheModelAndItsInputsAsTheyWere) {
  const nn::Sequential cnn = small_cnn();
  const at::Tensor weight = cnn->parameters()[0];
  weight.mutable_grad() = at::ones_like(weight);
  const at::Tensor x = input({3, 2, 8, 8});
  ASSERT_THAT(verify_backward(cnn, find_compiler("torchscript"), {x}), Passes());
  EXPECT_TRUE(cnn->parameters()[0].is_same(weight));
  EXPECT_TRUE(weight.grad().equal(at::ones_like(weight)));
  EXPECT_FALSE(cnn->parameters()[1].grad().defined());
  EXPECT_FALSE(x.grad().defined());
  EXPECT_TRUE(cnn->named_buffers()["1.running_mean"].equal(at::zeros({4})));
}

TEST(VerifyBackward, PairsTheParametersOfTwoModulesByName) {
  const nn::Sequential reference = small_cnn();
  const nn::Sequential candidate = small_cnn();
  const Stack inputs = {input({3, 2, 8, 8})};
  EXPECT_THAT(verify_backward(reference, candidate, inputs), Passes());
  candidate->named_parameters()["5.bias"].requires_grad_(false);
  reference->named_parameters()["1.weight"].requires_grad_(false);
  EXPECT_THAT(found(verify_backward(reference, candidate, inputs)),
              ElementsAre("missing_tensor grad(5.bias)", "extra_tensor grad(1.weight)"));
}

TEST(Verify, ComparesBuffersAfterTheCall) {
  const nn::BatchNorm1d faster(nn::BatchNorm1dOptions(2).momentum(0.5));
  EXPECT_THAT(
      found(verify(nn::BatchNorm1d(2), faster, {input({4, 2})})),
      ElementsAre("value_mismatch after(running_mean)", "value_mismatch after(running_var)"));
}

TEST(Verify, KeepsAModulesDtypeWhenItsInputsAreIntegers) {
  nn::Embedding table(3, 2);
  table->to(at::kHalf);
  const auto as_half = [&](const at::Tensor& i) { return table->weight.detach().index({i}); };
  EXPECT_THAT(verify(table, as_half, {at::arange(3)}), Passes());
}

// Both sides write their gradient into one buffer, so the second overwrites the first.
struct SharedGradient : torch::autograd::Function<SharedGradient> {
  static at::Tensor forward(torch::autograd::AutogradContext* /*context*/, const at::Tensor& x) {
    return x.clone();
  }
  static Tensors backward(torch::autograd::AutogradContext* /*context*/, const Tensors& gradients) {
    static const at::Tensor buffer = at::empty({3});
    return {buffer.copy_(gradients[0])};
  }
};

TEST(VerifyBackward, FindsAGradientThatIsTheReferences) {
  const auto reference = [](const at::Tensor& x) { return SharedGradient::apply(x); };
  const auto candidate = [&](const at::Tensor& x) { return ScaleGradient::apply(reference(x), 2); };
  EXPECT_THAT(found(verify_backward(reference, candidate, {input({3})})),
              ElementsAre("aliased_gradient grad(arg0)"));
}

TEST(VerifyBackward, ComparesTheGradientsOfCapturedWeights) {
  const at::Tensor weight = input({3}, 2);
  const auto model = [&](const at::Tensor& x) { return x * weight; };
  const auto frozen = [&](const at::Tensor& x) { return x * weight.detach(); };
  const auto of_a_copy = [copy = input({3}, 2)](const at::Tensor& x) { return x * copy; };
  EXPECT_THAT(verify_backward(model, of_a_copy, {input({3})}), Passes());
  EXPECT_THAT(found(verify_backward(model, frozen, {input({3})})),
              ElementsAre("missing_tensor grad(captured.tensor)"));
  EXPECT_TRUE(weight.is_leaf() && weight.requires_grad());
  EXPECT_FALSE(weight.grad().defined());
}

torch::jit::Module scripted(const std::string& results) {
  torch::jit::Module module("Scripted");
  module.register_parameter("gain", input({3}, 2), /*is_buffer=*/false);
  module.register_attribute("calls", c10::IntType::get(), 0);
  module.define("def forward(self, x, power: int = 2):\n  self.calls += 1\n  y = x * self.gain\n" +
                ("  return " + results + "\n"));
  return module;
}

TEST(VerifyBackward, TakesTorchScriptModulesOnEitherSide) {
  const torch::jit::Module reference = scripted("{'a': y ** power, 'b': y * self.calls}");
  const Stack inputs = {input({2, 3})};
  EXPECT_THAT(verify_backward(reference, scripted("{'b': y, 'a': y * y}"), inputs), Passes());
  EXPECT_THAT(verify_backward(reference, find_compiler("torchscript"), inputs), Passes());
  EXPECT_THAT(found(verify_backward(reference, scripted("{'a': y * y.detach(), 'b': y}"), inputs)),
              ElementsAre("value_mismatch grad(x)", "value_mismatch grad(gain)"));
  EXPECT_EQ(reference.attr("calls").toInt(), 0);
  EXPECT_FALSE(reference.attr("gain").toTensor().grad().defined());
}

TEST(Verify, ComparesOutputsThatAreNumbers) {
  EXPECT_THAT(found(verify(scripted("y, y.size(0)"), scripted("y, y.size(1)"), {input({2, 3})})),
              ElementsAre("value_mismatch output[1]"));
}

}  // namespace
}  // namespace cct
