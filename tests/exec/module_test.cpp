#include <cct/cct.h>
#include <cct/module.h>
#include <gmock/gmock.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/linear.h>

namespace cct {
namespace {

namespace nn = torch::nn;
using at::Tensor;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

Tensor input() { return at::linspace(-1, 2, 6).view({2, 3}).clone().requires_grad_(); }

enum class Style : uint8_t { Right, ReadsItsParameter, Unnamed };

template <Style kStyle>
struct Scale : nn::Module {
  Tensor gain = register_parameter("gain", at::rand({}));

  Tensor forward(const Tensor& x) const {
    return kStyle == Style::ReadsItsParameter ? x * *gain.const_data_ptr<float>() : x * gain;
  }
};

const bool kNamed =
    register_members<Scale<Style::Right>>(&Scale<Style::Right>::gain) &&
    register_members<Scale<Style::ReadsItsParameter>>(&Scale<Style::ReadsItsParameter>::gain);

template <Style kStyle>
struct Network : nn::Module {
  nn::Linear first = register_module("first", nn::Linear(3, 3));
  nn::Linear tied = register_module("tied", first);
  nn::BatchNorm1d norm = register_module("norm", nn::BatchNorm1d(3));
  std::shared_ptr<Scale<kStyle>> scale =
      register_module("scale", std::make_shared<Scale<kStyle>>());

  Tensor forward(const Tensor& x, const Tensor& shift = {}) {
    const Tensor y = scale->forward(tied(norm(first(x))));
    return shift.defined() ? y + shift : y;
  }
};

template <Style kStyle>
SubjectPtr network() {
  return module_subject("network", [] { return std::make_shared<Network<kStyle>>(); }, {"x"});
}

const Options kOperator{.checks = {"operator"}};

TEST(Module, MakesASlotOfEachParameterAndBufferOnce) {
  const Result result = check(kOperator, network<Style::Right>(), input());
  EXPECT_EQ(result.verdict, Verdict::Pass) << result;
  EXPECT_THAT(result.slots, ElementsAre("x", "first.weight", "first.bias", "norm.weight",
                                        "norm.bias", "scale.gain", "norm.running_mean",
                                        "norm.running_var", "norm.num_batches_tracked"));
}

TEST(Module, PutsTheWrapperInTheMemberToo) {
  EXPECT_THAT(check(kOperator, network<Style::ReadsItsParameter>(), input()).findings,
              Contains(AllOf(Field(&Finding::rule, "data_ptr"),
                             Field(&Finding::wrapped, Contains("scale.gain")))));
}

TEST(Module, RefusesAMemberThatItCannotReplace) {
  const auto held = std::make_shared<Network<Style::Unnamed>>();
  for (const SubjectPtr& subject : {network<Style::Unnamed>(), module_subject("held", held)}) {
    const Result result = check(kOperator, subject, input());
    EXPECT_EQ(result.verdict, Verdict::Error);
    EXPECT_THAT(result.reason, AllOf(HasSubstr("'scale.gain'"), HasSubstr("register_members<")));
  }
}

TEST(Module, MakesTheSameInstanceInAnyDtype) {
  const SubjectPtr subject = network<Style::Right>();
  const auto single = subject->instantiate(at::kCPU, at::kFloat)->state();
  at::rand({1});
  const auto twice = subject->instantiate(at::kCPU, at::kDouble)->state();
  EXPECT_TRUE(twice.front().tensor.equal(single.front().tensor.to(at::kDouble)));
  EXPECT_TRUE(twice.front().tensor.requires_grad());
  EXPECT_EQ(twice.back().tensor.scalar_type(), at::kLong);
}

TEST(Module, LeavesAHeldModuleAsItWas) {
  const auto held = std::make_shared<Network<Style::Right>>();
  const Tensors as_an_optimizer_holds_them = held->parameters();
  const Options options{.checks = {"backward", "device"}, .settings = {{"device", "cpu"}}};
  const Result result = check(options, module_subject("held", held), input());
  EXPECT_EQ(result.verdict, Verdict::Pass) << result;

  EXPECT_TRUE(held->first->weight.is_same(as_an_optimizer_holds_them[0]));
  EXPECT_TRUE(held->parameters()[0].is_same(as_an_optimizer_holds_them[0]));
  EXPECT_FALSE(held->first->weight.grad().defined());
  EXPECT_TRUE(held->norm->running_mean.equal(at::zeros({3})));

  EXPECT_EQ(check(kOperator, module_subject("held", held), at::ones({7})).verdict, Verdict::Error);
  EXPECT_TRUE(held->first->weight.is_same(as_an_optimizer_holds_them[0]));
}

TEST(Module, TakesAsManyTensorsAsItsForwardDoes) {
  const SubjectPtr subject = network<Style::Right>();
  EXPECT_THAT(check(kOperator, subject, input(), input()).slots, Contains("arg1"));
  EXPECT_THAT(check(kOperator, subject, input(), input(), input()).reason,
              HasSubstr("does not take 3 tensors"));
  EXPECT_THAT(check(kOperator, subject, input(), 2).reason, HasSubstr("argument 1 is int"));
}

}  // namespace
}  // namespace cct
