// The checks that differentiate: backward, double_backward and forward_ad.
#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor compliant(const Tensor& grad, const Tensor& x) { return grad * 2 * x; }

TEST(Backward, FindsTheSmallestCondition) {
  const Result result = check_square(
      only("backward"), [](const Tensor& grad, const Tensor& x) { return (grad * 2).mul_(x); });
  ASSERT_THAT(result, Breaks("inplace_into_plain"));
  EXPECT_EQ(result.permutations, 4);
  const Finding& finding = result.findings.at(0);
  EXPECT_THAT(finding.wrapped, ElementsAre("x"));
  EXPECT_THAT(finding.plain, ElementsAre("grad_output"));
  EXPECT_EQ(finding.failing, 1);
  EXPECT_EQ(finding.at, "aten::mul_.Tensor");
  EXPECT_EQ(finding.phase, "backward");
  EXPECT_EQ(finding.node, "CppNode<cct::test::Square>");
  EXPECT_THAT(check_square(only("backward"), compliant), Passes());
}

TEST(Backward, UsesGradientsThatAreNotConstant) {
  const Formula shuffled = [](const Tensor& grad, const Tensor& x) {
    return compliant(at::isTensorSubclassLike(grad) ? grad.flip(0) : grad, x);
  };
  EXPECT_THAT(check_square(only("backward"), shuffled), Breaks("value_mismatch"));
}

TEST(Backward, RunsTheForwardOnceForEachPermutationOfTheInputs) {
  int forwards = 0;
  const auto two_outputs = [&](const Tensor& x) {
    forwards += x.requires_grad() ? 1 : 0;
    return std::tuple(x * 2, x * 3);
  };
  const Result result = check(only("backward"), two_outputs, leaf({2}));
  EXPECT_EQ(result.permutations, 8);
  // One to learn its cost, one to find its parts, the plain run, x plain, x wrapped, and the mode.
  EXPECT_EQ(forwards, 6);
}

TEST(Backward, AllowsAFormulaToUseUpWhatItSaved) {
  struct Exp : torch::autograd::Function<Exp> {
    static Tensor forward(AutogradContext* ctx, const Tensor& x) {
      ctx->saved_data["scratch"] = x.clone();
      return x.exp();
    }
    static variable_list backward(AutogradContext* ctx, variable_list grads) {
      return {grads[0] * ctx->saved_data["scratch"].toTensor().exp_()};
    }
  };
  EXPECT_THAT(
      check(only("backward"), [](const Tensor& x) { return Exp::apply(x); }, leaf({2})), Passes());
}

TEST(Backward, TellsAMissingDerivativeFromABrokenOne) {
  EXPECT_EQ(check(only("backward"), "aten::sin", at::arange(2)).reason, "no input requires grad");
  EXPECT_EQ(check(only("backward"), "aten::argmax", leaf({2})).reason, "no output requires grad");
  EXPECT_EQ(check(only("backward"), "aten::igamma", leaf({2}), leaf({2})).verdict,
            Verdict::NotApplicable);
  const Result broken = check_square(only("backward"), [](const Tensor&, const Tensor&) -> Tensor {
    TORCH_CHECK(false, "this padding is not supported");
  });
  EXPECT_EQ(broken.verdict, Verdict::Error);
  EXPECT_THAT(broken.reason, HasSubstr("plain backward run throws"));
}

// The product of `grad` and `2 * x`, whose own backward has the fault.
template <bool Faulty>
struct Product : torch::autograd::Function<Product<Faulty>> {
  static Tensor forward(AutogradContext* ctx, const Tensor& a, const Tensor& b) {
    ctx->save_for_backward({a, b});
    return a * b;
  }
  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    const variable_list saved = ctx->get_saved_variables();
    return {grads[0] * saved[1], Faulty ? saved[0].clone().mul_(grads[0]) : saved[0] * grads[0]};
  }
};

template <bool Faulty>
Tensor by_product(const Tensor& grad, const Tensor& x) {
  return Product<Faulty>::apply(grad, x * 2);
}

TEST(DoubleBackward, FindsWhatTheFirstOrderCannot) {
  EXPECT_THAT(check_square(only("backward"), by_product<true>), Passes());
  const Result result = check_square(only("double_backward"), by_product<true>);
  ASSERT_THAT(result, Breaks("inplace_into_plain"));
  EXPECT_THAT(result.slots, ElementsAre("x", "grad_output", "grad_grad_x"));
  EXPECT_THAT(result.findings[0].wrapped, ElementsAre("grad_grad_x"));
  EXPECT_THAT(result.findings[0].plain, ElementsAre("grad_output"));
  EXPECT_THAT(check_square(only("double_backward"), by_product<false>), Passes());
}

TEST(ForwardAd, FindsAWriteIntoAPlainTangent) {
  // Safe for the primals: the destination is wrapped whenever the source is.
  const auto faulty = [](const Tensor& a, const Tensor& b) { return (a + b.detach()).mul_(b); };
  EXPECT_THAT(check(only("backward"), faulty, leaf({2}), leaf({2})), Passes());
  // The write is in the formula of `mul_`, and so is PyTorch's own.
  EXPECT_EQ(check(only("forward_ad"), faulty, leaf({2}), leaf({2})).verdict,
            Verdict::ExpectedFailure);
  const Result result =
      check({.checks = {"forward_ad"}, .fail_on_pytorch = true}, faulty, leaf({2}), leaf({2}));
  ASSERT_THAT(result, Breaks("inplace_into_plain"));
  EXPECT_THAT(result.slots, ElementsAre("arg0", "arg1", "tangent_arg0", "tangent_arg1"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("tangent"));

  const auto mended = [](const Tensor& a, const Tensor& b) { return (a + b.detach()) * b; };
  EXPECT_THAT(check(only("forward_ad"), mended, leaf({2}), leaf({2})), Passes());
}

TEST(ForwardAd, ComparesTangents) {
  const auto loses_tangent = [](const Tensor& x) {
    return at::isTensorSubclassLike(x) ? x * x.detach() : x * x;
  };
  const Result result = check(only("forward_ad"), loses_tangent, leaf({2}));
  ASSERT_THAT(result, Breaks("value_mismatch"));
  EXPECT_EQ(result.findings[0].at, "tangent of output");
}

TEST(Backward, TakesNoWordsOfAFormulaForADeclaration) {
  for (const Formula broken : std::initializer_list<Formula>{
           [](const Tensor& grad, const Tensor& x) { return grad & x; },
           [](const Tensor&, const Tensor&) -> Tensor {
             TORCH_CHECK_NOT_IMPLEMENTED(false, "the derivative for 'square' is not implemented");
           },
           [](const Tensor&, const Tensor&) -> Tensor {
             throw std::runtime_error("backward is not implemented");
           }}) {
    EXPECT_EQ(check_square(only("backward"), broken).verdict, Verdict::Error);
  }
}

TEST(Backward, ShowsWhereAPlainOneThrows) {
  const Result result = check_square(
      only("backward"), [](const Tensor& grad, const Tensor& x) { return at::mm(grad, x); });
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.findings[0].node, HasSubstr("Square"));
  EXPECT_THAT(result.findings[0].frames,
              testing::Contains(testing::Field(&Frame::source, HasSubstr("at::mm(grad, x)"))));
}

TEST(ForwardAd, NeverPassesADroppedTangent) {
  const auto below_autograd = [](const Tensor& x) {
    // As a kernel does that only looks at `requires_grad` to see if autograd has work to do.
    return x.requires_grad() ? x * x : x.detach() * x.detach();
  };
  const auto in_part = [&](const Tensor& x) { return x + below_autograd(x); };
  const auto in_one = [&](const Tensor& x) { return std::tuple(x * 2, below_autograd(x)); };
  EXPECT_EQ(check(only("forward_ad"), below_autograd, leaf({2})).verdict, Verdict::NotApplicable);
  EXPECT_EQ(check(only("forward_ad"), in_part, leaf({2})).verdict, Verdict::NotApplicable);
  EXPECT_EQ(check(only("forward_ad"), in_one, leaf({2})).verdict, Verdict::NotApplicable);
  const auto keeps = [](const Tensor& x) { return std::tuple(x * x, x.detach(), x.argmax()); };
  EXPECT_THAT(check(only("forward_ad"), keeps, leaf({2})), Passes());
}

TEST(ForwardAd, DoesNotApplyToACppFunction) {
  EXPECT_EQ(check_square(only("forward_ad"), compliant).verdict, Verdict::NotApplicable);
  EXPECT_THAT(check_square({}, compliant), Passes());
}

}  // namespace
}  // namespace cct::test
