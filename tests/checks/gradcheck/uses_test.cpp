#include <torch/csrc/autograd/functions/basic_ops.h>

#include "checks/operators.h"

namespace cct::test {
namespace {

using testing::HasSubstr;

// sin(x) and cos(x), with grad_outputs that may be undefined.
template <bool kIsCareful>
struct SinCos : torch::autograd::Function<SinCos<kIsCareful>> {
  static variable_list forward(AutogradContext* ctx, const Tensor& x) {
    ctx->set_materialize_grads(false);
    ctx->save_for_backward({x});
    return {x.sin(), x.cos()};
  }
  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    const Tensor x = ctx->get_saved_variables()[0];
    if (!kIsCareful && !grads[0].defined()) return {Tensor()};
    for (Tensor& grad : grads) grad = grad.defined() ? grad : at::zeros_like(x);
    return {grads[0] * x.cos() - grads[1] * x.sin()};
  }
};

TEST(Uses, AnUndefinedGradOutputCountsAsZeros) {
  const Result result =
      check(only("gradcheck"), [](const Tensor& x) { return SinCos<false>::apply(x); }, leaf({3}));
  ASSERT_THAT(result, Breaks("undefined_gradient"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("grad_output[0] is undefined"));
  EXPECT_THAT(
      check(
          only("gradcheck"), [](const Tensor& x) { return SinCos<true>::apply(x); }, leaf({3})),
      Passes());
}

template <int kIndexForB>
struct Product : torch::autograd::Function<Product<kIndexForB>> {
  static Tensor forward(AutogradContext* ctx, const Tensor& a, const Tensor& b) {
    ctx->save_for_backward({a, b});
    return a * b;
  }
  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    const variable_list saved = ctx->get_saved_variables();
    return {ctx->needs_input_grad(0) ? grads[0] * saved[1] : Tensor(),
            ctx->needs_input_grad(kIndexForB) ? grads[0] * saved[0] : Tensor()};
  }
};

TEST(Uses, EachSubsetOfInputsIsDifferentiated) {
  const auto wrong = [](const Tensor& a, const Tensor& b) { return Product<0>::apply(a, b); };
  const auto right = [](const Tensor& a, const Tensor& b) { return Product<1>::apply(a, b); };
  const Result result = check(only("gradcheck"), wrong, leaf({3}), leaf({3}));
  ASSERT_THAT(result, Breaks("gradient_subset"));
  EXPECT_EQ(result.findings[0].at, "arg1");
  EXPECT_THAT(check(only("gradcheck"), right, leaf({3}), leaf({3})), Passes());
}

TEST(Uses, AGradientKeepsItsInputsPrecision) {
  const Options options{.checks = {"gradcheck"}, .settings = {{"gradcheck-order", "1"}}};
  const Formula in_float = [](const Tensor& grad, const Tensor& x) {
    return (grad * 2 * x).to(at::kFloat);
  };
  const Formula in_double = [](const Tensor& grad, const Tensor& x) {
    return (grad * 2 * x).to(at::kDouble);
  };
  EXPECT_THAT(check_square(options, in_float), Breaks("gradient_dtype"));
  EXPECT_THAT(check_square(options, in_double), Passes());
}

TEST(Uses, ARetainedGraphGivesTheSameGradientTwice) {
  const Options options{.checks = {"gradcheck"}, .settings = {{"gradcheck-order", "1"}}};
  const Formula uses_up = [](const Tensor& grad, const Tensor& x) {
    return grad * x.data().mul_(2);
  };
  EXPECT_THAT(check_square(options, uses_up), Breaks("second_backward"));
}

struct ForgetsToMarkDirty : torch::autograd::Function<ForgetsToMarkDirty> {
  static Tensor forward(AutogradContext* /*ctx*/, const Tensor& x) { return x.mul_(2).clone(); }
  static variable_list backward(AutogradContext* /*ctx*/, variable_list grads) {
    return {grads[0] * 2};
  }
};

TEST(Uses, AnOperatorThatOnlyWritesNeedsNoFormula) {
  Planted op("double_(Tensor(a!) x) -> ()");
  op.cpu([](const Tensor& x) { x.data().mul_(2); });
  EXPECT_THAT(op.check("gradcheck", leaf({3})), DoesNotApply("returns nothing"));
  op.on(DispatchKey::Autograd, torch::autograd::autogradNotImplementedFallback());
  EXPECT_THAT(op.check("gradcheck", leaf({3})), DoesNotApply("returns nothing"));
  for (const DispatchKey key : {DispatchKey::AutogradCPU, DispatchKey::AutogradPrivateUse1}) {
    op.on(key, [](const Tensor& x) { ForgetsToMarkDirty::apply(x); });
  }
  EXPECT_THAT(op.check("gradcheck", leaf({3})), Breaks("gradient_mismatch"));
}

// x * x, whose tangent is `factor` times x times x's.
auto square_with_tangent(double factor) {
  return [factor](const Tensor& x) {
    const Tensor& tangent = x._fw_grad(0);
    if (!tangent.defined()) return x * x;
    const Tensor primal = x._fw_primal(0);
    return at::_make_dual(primal * primal, primal * tangent * factor, 0);
  };
}

TEST(Tangents, ForwardAdIsHeldToFiniteDifferences) {
  const Result result = check(only("gradcheck"), square_with_tangent(2.02), leaf({20, 20}));
  ASSERT_THAT(result, Breaks("tangent_mismatch"));
  EXPECT_EQ(result.findings[0].phase, "forward_ad");
  EXPECT_THAT(check(only("gradcheck"), square_with_tangent(2), leaf({20, 20})), Passes());
}

}  // namespace
}  // namespace cct::test
