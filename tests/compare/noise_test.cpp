// The model of noise, through `verify` and `gradcheck`. Each fault has a sound twin.

#include <cct/verify.h>

#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::HasSubstr;
using Unary = std::function<Tensor(const Tensor&)>;

Tensor spread(at::IntArrayRef sizes, c10::ScalarType dtype) {
  return Random(3).tensor(sizes, dtype);
}

// As a kernel that is built for the sample's dtype alone, so that no wider run can help.
Unary kernel_of(const Unary& function, c10::ScalarType dtype) {
  return [=](const Tensor& x) {
    TORCH_CHECK(x.scalar_type() == dtype, "another dtype");
    return function(x);
  };
}

Result as_kernel(const Unary& reference, const Unary& candidate, const Tensor& x) {
  return verify(reference, kernel_of(candidate, x.scalar_type()), {x});
}

Tensor exact_gelu(const Tensor& x) { return at::gelu(x); }
Tensor column_sums(const Tensor& x) { return x.sum(0); }

class Noise : public testing::TestWithParam<c10::ScalarType> {};

INSTANTIATE_TEST_SUITE_P(Dtypes, Noise,
                         testing::Values(at::kBFloat16, at::kHalf, at::kFloat, at::kDouble));

TEST_P(Noise, PassesAnotherFormulaAndNoOtherFunction) {
  const Tensor x = spread({32, 32}, GetParam()) * 2;
  const Result by_hand =
      as_kernel(exact_gelu, [](const Tensor& y) { return y * (1 + (y * M_SQRT1_2).erf()) / 2; }, x);
  EXPECT_THAT(by_hand, Passes());
  EXPECT_LT(by_hand.resolution, 0.02);
  EXPECT_THAT(
      as_kernel(exact_gelu, [](const Tensor& y) { return y.relu(); }, x), Breaks("value_mismatch"));
}

TEST_P(Noise, OfOneRowExcusesNoOther) {
  Tensor x = spread({8, 32}, GetParam());
  x.slice(0, 0, 6).mul_(50);
  const auto with_last_row = [](double factor) {
    return [=](const Tensor& y) {
      return at::cat({y.slice(0, 0, 7), y.slice(0, 7) * factor}) * 3 - y * 2;
    };
  };
  const auto same = [](const Tensor& y) { return y.clone(); };
  EXPECT_THAT(as_kernel(same, with_last_row(1), x), Passes());
  EXPECT_THAT(as_kernel(same, with_last_row(1.05), x), Breaks("value_mismatch"));
}

TEST(NoiseInHalf, HidesNoGainOrBiasThatEveryElementAllows) {
  const Tensor x = spread({64, 64}, at::kBFloat16);
  const Result gain =
      as_kernel(exact_gelu, [](const Tensor& y) { return exact_gelu(y) * 1.03; }, x);
  ASSERT_THAT(gain, Breaks("value_mismatch"));
  EXPECT_EQ(gain.findings[0].message, "output is 1.03 times the reference's.");
  const Result bias = as_kernel(at::sin, [](const Tensor& y) { return y.sin() + 0.02; }, x);
  ASSERT_THAT(bias, Breaks("value_mismatch"));
  EXPECT_THAT(bias.findings[0].message, testing::ContainsRegex("off by 0.0(19|2).* on average"));
}

TEST(NoiseInHalf, HidesNoSumInANarrowType) {
  const Tensor x = Random(1).tensor({512, 32}, at::kBFloat16, {0, 0.5});
  const auto in_blocks_of = [](int64_t rows) {
    return [=](const Tensor& y) {
      Tensor total = at::zeros_like(y[0]);
      for (const Tensor& block : y.split(rows)) total += block.sum(0);
      return total;
    };
  };
  EXPECT_THAT(as_kernel(column_sums, in_blocks_of(64), x), Passes());
  EXPECT_THAT(as_kernel(column_sums, in_blocks_of(1), x), Breaks("value_mismatch"));
}

TEST(NoiseInHalf, HidesNothingFromAWiderType) {
  const Tensor x = spread({4, 16}, at::kBFloat16);
  const auto scaled = [](const Tensor& y) { return exact_gelu(y) * 1.008; };
  EXPECT_THAT(as_kernel(exact_gelu, scaled, x), Passes());
  const Result result = verify(Unary(exact_gelu), scaled, {x});
  ASSERT_THAT(result, Breaks("value_mismatch"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("This is in float64"));
}

TEST(NoiseInHalf, ThatIsAsLargeAsTheValuesIsNoPass) {
  const auto wave = [](const Tensor& y) { return (y * 301).sin(); };
  const auto other_wave = [](const Tensor& y) { return (y * 300 + y).cos(); };
  const Result result = as_kernel(wave, other_wave, spread({256}, at::kBFloat16) + 4);
  EXPECT_TRUE(is_failure(result.verdict)) << result;
}

TEST(NoiseInHalf, ThatCouldHideAFifthIsNoPass) {
  const Tensor x = spread({8, 32}, at::kBFloat16) + 60;
  const auto softmax_times = [](double gain) {
    return [=](const Tensor& y) { return y.softmax(1) * gain; };
  };
  EXPECT_THAT(as_kernel(softmax_times(1), softmax_times(1), x), Passes());
  EXPECT_TRUE(is_failure(as_kernel(softmax_times(1), softmax_times(0.8), x).verdict));
}

TEST(NoiseOfOneOutput, IsNotThatOfAnotherInANarrowerType) {
  const auto with_gain = [](double gain) {
    return [=](const Tensor& y) {
      TORCH_CHECK(y.scalar_type() == at::kFloat, "another dtype");
      return std::tuple(y.to(at::kBFloat16).sin().to(at::kFloat) * 1.0, y.sin() * gain);
    };
  };
  const Tensor x = spread({64}, at::kFloat);
  EXPECT_THAT(verify(with_gain(1), with_gain(1 + 1e-7), {x}), Passes());
  EXPECT_THAT(verify(with_gain(1), with_gain(1.001), {x}), Breaks("value_mismatch"));
}

Tensor exact(const Tensor& grad, const Tensor& x) { return grad * 2 * x; }

Tensor last_row_a_fifth_off(const Tensor& grad, const Tensor& x) {
  const Tensor gain = at::ones({x.size(0), 1}, x.options());
  gain[-1] = 1.2;
  return exact(grad, x) * gain;
}

TEST_P(Noise, LetsFiniteDifferencesJudgeAKernelOfOneDtype) {
  const auto squared_by = [](Formula formula) {
    return kernel_of([=](const Tensor& y) { return Square::apply(y, formula); }, GetParam());
  };
  const Tensor x = spread({33, 32}, GetParam()).requires_grad_();
  EXPECT_THAT(check(only("gradcheck"), squared_by(exact), x), Passes());
  EXPECT_THAT(check(only("gradcheck"), squared_by(last_row_a_fifth_off), x),
              Breaks("gradient_mismatch"));
}

TEST(OwnDtype, IsHeldToAWiderOne) {
  const Formula halved = [](const Tensor& grad, const Tensor& x) {
    return exact(grad, x) * (x.scalar_type() == at::kBFloat16 ? 0.9 : 1);
  };
  EXPECT_THAT(check_square(only("gradcheck"), halved), Passes());
  EXPECT_THAT(check_square(only("gradcheck"), halved, leaf({8}, at::kBFloat16)),
              Breaks("gradient_mismatch"));

  const auto with_fast_path = [](double error) {
    return [=](const Tensor& x) {
      return x.scalar_type() == at::kFloat ? (x * (1 + error)).exp2() : (x * M_LN2).exp();
    };
  };
  EXPECT_NE(check(only("gradcheck"), with_fast_path(0), values({8})).verdict, Verdict::Violation);
  EXPECT_THAT(check(only("gradcheck"), with_fast_path(1e-3), values({8})),
              Breaks("precision_mismatch"));
}

}  // namespace
}  // namespace cct::test
