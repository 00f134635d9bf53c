#include <cct/check.h>
#include <cct/compiler.h>
#include <cct/verify.h>

#include "subject/resizable.h"
#include "support.h"

namespace cct {
namespace {

Options with(const std::string& compiler, const std::string& level = "gradients") {
  return {.checks = {"compiled"}, .settings = {{"compiler", compiler}, {"level", level}}};
}

// A compiler that returns eager, with a fault of the test's choosing around it.
class Planted : public Compiler {
 public:
  using Fault = std::function<Tensors(const Executable& eager, Tensors inputs)>;

  explicit Planted(Fault fault, Abilities abilities = {}, std::string name = "planted")
      : fault_(std::move(fault)), abilities_(abilities), name_(std::move(name)) {}

  std::string name() const override { return name_; }
  Abilities abilities() const override { return abilities_; }
  Executable compile(const EagerModel& model) const override {
    return [this, eager = model.call](const Tensors& inputs) { return fault_(eager, inputs); };
  }

 private:
  Fault fault_;
  Abilities abilities_;
  std::string name_;
};

std::tuple<at::Tensor, Tensors> nested(const at::Tensor& x, const at::Tensor& y) {
  at::Tensor product = x * y;
  product.select(0, 0).mul_(2);
  return {product.tanh(), {x.sum(1), y.sigmoid()}};
}

Stack two_inputs() { return {input({3, 4}), input({4}, 2)}; }

class EveryCompiler : public ::testing::TestWithParam<const char*> {};

TEST_P(EveryCompiler, PassesSoundSubjects) {
  const Options options = with(GetParam());
  EXPECT_THAT(check(options, &nested, input({3, 4}), input({4}, 2)), Passes());
  EXPECT_THAT(check(options, "aten::mul_.Tensor", input({3}), input({3}, 2)), Passes());
  EXPECT_THAT(check(options, "aten::cat", Tensors{input({3}), input({2}, 2)}), Passes());
  EXPECT_THAT(check(options, "aten::split.Tensor", input({5}), 2), Passes());
  EXPECT_THAT(check(options, "aten::rand_like", input({5})), Passes());
}

INSTANTIATE_TEST_SUITE_P(Compiled, EveryCompiler,
                         ::testing::Values("torchscript", "fused", "frozen", "optimized",
                                           "functionalize"));

TEST(Compiled, FindsAScaledGradient) {
  const Planted scaled([](const Executable& eager, Tensors inputs) {
    inputs[1] = ScaleGradient::apply(inputs[1], 2);
    return eager(inputs);
  });
  const Result result = verify_backward(&nested, scaled, two_inputs());
  ASSERT_THAT(found(result), ElementsAre("value_mismatch grad(arg1)"));
  EXPECT_EQ(result.findings[0].phase, "backward");
  EXPECT_THAT(verify(&nested, scaled, two_inputs()), Passes());
  EXPECT_THAT(verify_backward(&nested, scaled, two_inputs(), {.comparison = {.waived = {"arg1"}}}),
              Passes());
}

TEST(Compiled, FindsAMissingGradient) {
  const Planted detaching([](const Executable& eager, Tensors inputs) {
    inputs[0] = inputs[0].detach();
    return eager(inputs);
  });
  EXPECT_THAT(found(verify_backward(&nested, detaching, two_inputs())),
              ElementsAre("missing_tensor grad(arg0)"));
}

TEST(Compiled, SendsAGradientThroughEveryOutput) {
  const Planted last_only([](const Executable& eager, const Tensors& inputs) {
    Tensors outputs = eager(inputs);
    outputs.back() = ScaleGradient::apply(outputs.back(), 2);
    return outputs;
  });
  EXPECT_THAT(found(verify_backward(&nested, last_only, two_inputs())),
              ElementsAre("value_mismatch grad(arg1)"));
}

TEST(Compiled, NamesNestedOutputsAndWrittenInputs) {
  const Planted careless([](const Executable& eager, const Tensors& inputs) {
    Tensors outputs = eager(inputs);
    outputs.pop_back();
    outputs[1] = outputs[1] + 1;
    inputs[0].zero_();
    return outputs;
  });
  EXPECT_THAT(found(verify(&nested, careless, two_inputs())),
              ElementsAre("value_mismatch output[1][0]", "missing_tensor output[1][1]",
                          "value_mismatch after(arg0)"));
}

TEST(Compiled, ComparesEveryRunUpToTheOptimizedOne) {
  int runs = 0;
  const Planted late(
      [&](const Executable& eager, Tensors inputs) {
        if (++runs == 3) inputs[0] = inputs[0] + 1;
        return eager(inputs);
      },
      {.warmup_runs = 2});
  EXPECT_EQ(verify(&nested, late, two_inputs()).verdict, Verdict::Violation);
}

TEST(Compiled, TellsAThrowFromARefusal) {
  const Planted throwing([](const auto&, const auto&) -> Tensors { TORCH_CHECK(false, "oops"); });
  const Result thrown = verify(&nested, throwing, two_inputs());
  ASSERT_THAT(found(thrown), ElementsAre("throws_when_compiled planted"));
  EXPECT_THAT(thrown.findings[0].message, HasSubstr("oops"));

  const Planted declining(
      [](const auto&, const auto&) -> Tensors { throw Unsupported("no tanh"); });
  const Result declined = verify(&nested, declining, two_inputs());
  EXPECT_EQ(declined.verdict, Verdict::NotApplicable);
  EXPECT_THAT(declined.reason, HasSubstr("no tanh"));
}

TEST(Compiled, SaysWhyItDoesNotApply) {
  const at::Tensor weight = input({3});
  const Result captured =
      check(with("torchscript"), [&](const at::Tensor& x) { return x * weight; }, input({3}));
  EXPECT_EQ(captured.verdict, Verdict::NotApplicable);
  EXPECT_THAT(captured.reason, HasSubstr("captures a tensor that requires grad"));
  EXPECT_EQ(check(with("torchscript"), "aten::equal", input({3}), input({3})).verdict,
            Verdict::NotApplicable);
}

TEST(Compiled, VerifyBackwardNeverPassesWithoutGradients) {
  const Result frozen = verify_backward(&nested, find_compiler("frozen"), two_inputs());
  EXPECT_EQ(frozen.verdict, Verdict::NotApplicable);
  EXPECT_THAT(frozen.reason, HasSubstr("frozen has none"));
  EXPECT_EQ(
      verify_backward(&nested, find_compiler("torchscript"), {at::ones({3, 4}), at::ones({4})})
          .verdict,
      Verdict::NotApplicable);
}

TEST(Compiled, AReferenceThatThrowsIsAnError) {
  EXPECT_EQ(verify(&nested, find_compiler("torchscript"), {input({3, 4}), input({5})}).verdict,
            Verdict::Error);
}

TEST(Compiled, PinsTheFusedRoundingOfHalvesOnItsOperator) {
  const auto model = [](const at::Tensor& x) { return (x * 0.5).round().exp(); };
  const at::Tensor x = values({5, 2}).requires_grad_();
  EXPECT_THAT(check(with("torchscript"), model, x), Passes());
  EXPECT_THAT(check(with("fused", "run"), model, x), Passes());
  for (const char* level : {"forward", "gradients"}) {
    const Result result = check(with("fused", level), model, x);
    ASSERT_THAT(found(result), ElementsAre("value_mismatch output"));
    EXPECT_EQ(result.findings[0].node, "aten::round");
  }
}

TEST(Compiled, ACandidateThatIsNearerToTheTruthPasses) {
  const auto cancelling = [](const at::Tensor& x) { return (x + 1e4) - 1e4; };
  const Planted simplifying(
      [](const auto&, const Tensors& inputs) { return Tensors{inputs[0] * 1}; });
  EXPECT_THAT(verify(cancelling, simplifying, {input({50})}), Passes());
}

TEST(Compiled, OtherRandomNumbersAreNoPass) {
  const auto noisy = [](const at::Tensor& x) { return x + at::rand_like(x); };
  const Planted reordering([](const Executable& eager, const Tensors& inputs) {
    at::rand({1});
    return eager(inputs);
  });
  EXPECT_EQ(verify(noisy, reordering, {input({5})}).verdict, Verdict::Unchecked);
}

TEST(Compiled, UninitializedMemoryIsNoPass) {
  const auto unwritten = [](const at::Tensor& x) { return at::empty_like(x); };
  const Planted filling([](const auto&, const Tensors& inputs) { return Tensors{inputs[0] + 77}; });
  EXPECT_EQ(verify(unwritten, filling, {input({5})}).verdict, Verdict::Unchecked);
}

TEST(Compiled, CatchesACandidateThatLeavesMemoryUnwritten) {
  const auto zeros = [](const at::Tensor& x) { return at::zeros_like(x); };
  const Planted forgetful(
      [](const auto&, const Tensors& inputs) { return Tensors{at::empty_like(inputs[0])}; });
  EXPECT_EQ(verify(zeros, forgetful, {input({5})}).verdict, Verdict::Violation);
}

TEST(Compiled, DeclinesATraceThatLeavesOutAResize) {
  const auto growing = [](const at::Tensor& x) {
    return x.new_zeros({1}).resize_({3}).fill_(1) * x;
  };
  const Result result = verify(growing, find_compiler("torchscript"), {input({3})});
  EXPECT_EQ(result.verdict, Verdict::NotApplicable);
  EXPECT_THAT(result.reason, HasSubstr("cannot be traced"));
}

// Right only for inputs of five rows.
Tensors bake_in_five_rows(const Executable& eager, const Tensors& inputs) {
  return {eager(inputs)[0] * (static_cast<double>(inputs[0].size(0)) / 5)};
}

TEST(Compiled, TriesASecondSizeWhereTheSubjectAllows) {
  const Planted baking(bake_in_five_rows, {.dynamic_sizes = true});
  const auto any_size = [](const at::Tensor& x) { return x.sin(); };
  const Result result = verify(any_size, baking, {input({5, 2})});
  ASSERT_THAT(found(result), ElementsAre("value_mismatch output"));
  EXPECT_THAT(result.findings[0].notes.at(0).text, HasSubstr("arg0 [4, 2]"));
  EXPECT_THAT(verify(any_size, Planted(bake_in_five_rows), {input({5, 2})}), Passes());

  const auto reads_its_size = [](const at::Tensor& x) { return x.sum() / x.size(0); };
  EXPECT_THAT(verify(reads_its_size, find_compiler("torchscript"), {input({5, 2})}), Passes());
}

TEST(Compiled, KeepsASizeThatAnArgumentRepeats) {
  const auto sizes_tried = [](const Ints& listed) {
    std::set<Ints> tried;
    const auto record = [&](const at::Tensor& x, const Ints& /*sizes*/) {
      tried.insert(x.sizes().vec());
      return x.sin();
    };
    EXPECT_THAT(check(with("torchscript"), record, input({5, 3}), listed), Passes());
    return tried;
  };
  EXPECT_THAT(sizes_tried({1}), ElementsAre(Ints{4, 3}, Ints{5, 3}));
  EXPECT_THAT(sizes_tried({5}), ElementsAre(Ints{5, 2}, Ints{5, 3}));
}

TEST(Compiled, DropsASecondSizeThatEagerResizesOutFor) {
  const Tensors pieces = {at::zeros({2, 2}), at::zeros({2, 1})};
  EXPECT_THAT(
      check(with("torchscript"), "aten::unsafe_split.Tensor_out", at::ones({2, 3}), 2, 1, pieces),
      Passes());
}

class SevenRows : public Subject, public Resizable {
 public:
  std::string name() const override { return "seven_rows"; }
  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return sine_->instantiate(device, dtype);
  }
  std::optional<Sample> resized(const Sample& /*sample*/) const override {
    return Sample{.args = {input({7})}};
  }

 private:
  SubjectPtr sine_ = operator_subject("aten::sin");
};

TEST(Compiled, TakesTheSecondSizeFromASubjectThatHasOne) {
  const Result result = verify(SubjectPtr(std::make_shared<SevenRows>()),
                               Planted(bake_in_five_rows, {.dynamic_sizes = true}), {input({5})});
  EXPECT_THAT(result.findings.at(0).notes.at(0).text, HasSubstr("arg0 [7]"));
}

const bool negating_registered = register_compiler(std::make_unique<Planted>(
    [](const Executable& eager, const Tensors& inputs) { return Tensors{-eager(inputs)[0]}; },
    Compiler::Abilities{}, "negating"));

TEST(Compiled, FindsCompilersAndLevelsByName) {
  const Result result = check(with("negating", "forward"), "aten::sin", input({2}));
  ASSERT_THAT(found(result), ElementsAre("value_mismatch output"));
  EXPECT_EQ(result.findings[0].node, "aten::sin");
  EXPECT_THAT(error_of([] { check(with("fusd"), "aten::sin", input({2})); }),
              HasSubstr("Did you mean 'fused'?"));
  EXPECT_THAT(error_of([] { check(with("fused", "all"), "aten::sin", input({2})); }),
              HasSubstr("--level"));
}

}  // namespace
}  // namespace cct
