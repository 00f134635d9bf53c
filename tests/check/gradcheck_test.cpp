#include "check/helpers.h"

namespace cct::test {
namespace {

using testing::HasSubstr;

Tensor right(const Tensor& grad, const Tensor& x) { return grad * 2 * x.conj(); }

class Gradcheck : public testing::TestWithParam<const char*> {
 protected:
  static Options options() {
    return {.checks = {"gradcheck"}, .settings = {{"gradcheck", GetParam()}}};
  }
};

TEST_P(Gradcheck, PassesTheRightFormula) {
  EXPECT_THAT(check_square(options(), right), Passes());
  EXPECT_THAT(check_square(options(), right, leaf({2, 2}, at::kComplexFloat)), Passes());
  EXPECT_THAT(check_square(options(), right, values({1}).expand({3}).requires_grad_()), Passes());
}

TEST_P(Gradcheck, CatchesAWrongSign) {
  const Result result =
      check_square(options(), [](const Tensor& grad, const Tensor& x) { return -right(grad, x); });
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_EQ(result.findings[0].at, "x");
  EXPECT_THAT(result.findings[0].fix, HasSubstr("sign"));
}

TEST_P(Gradcheck, CatchesAMissingConjugate) {
  const Formula unconjugated = [](const Tensor& grad, const Tensor& x) { return grad * 2 * x; };
  EXPECT_THAT(check_square(options(), unconjugated), Passes());
  const Result result = check_square(options(), unconjugated, leaf({3}, at::kComplexFloat));
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("conjugate"));
}

TEST_P(Gradcheck, CatchesAScaleErrorOfOnePercent) {
  const Result result = check_square(
      options(), [](const Tensor& grad, const Tensor& x) { return right(grad, x) * 1.01; });
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("1.01 times"));
}

TEST_P(Gradcheck, NamesTheOneElementThatIsWrong) {
  const Formula off_at_one = [](const Tensor& grad, const Tensor& x) {
    const Tensor scale = at::ones_like(x);
    scale[3][4] = 1.01;
    return right(grad, x) * scale;
  };
  const Result result = check_square(options(), off_at_one, leaf({6, 7}));
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("output[3, 4] by x[3, 4]"));
}

TEST_P(Gradcheck, CatchesAWrongSecondOrder) {
  const Formula detached = [](const Tensor& grad, const Tensor& x) {
    return grad * 2 * x.detach();
  };
  const Result result = check_square(options(), detached);
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_EQ(result.findings[0].phase, "double_backward");

  Options first_order = options();
  first_order.settings["gradcheck-order"] = "1";
  EXPECT_THAT(check_square(first_order, detached), Passes());
}

TEST_P(Gradcheck, CannotTellAtAKink) {
  EXPECT_EQ(check(options(), "aten::relu", at::zeros({2}).requires_grad_()).verdict,
            Verdict::Inconclusive);
}

TEST_P(Gradcheck, DifferentiatesThroughAWrittenArgument) {
  EXPECT_THAT(check(options(), "aten::mul_.Tensor", leaf({3}), leaf({3})), Passes());
}

INSTANTIATE_TEST_SUITE_P(Modes, Gradcheck, testing::Values("full", "fast"));

TEST_P(Gradcheck, DoesNotBlameASubjectThatOnlyItsWideningBreaks) {
  const auto in_float = [](const Tensor& x) { return at::dot(x, at::ones({2})); };
  EXPECT_THAT(check(options(), in_float, leaf({2})).reason, HasSubstr("in double precision"));
  const auto cut_too = [&](const Tensor& x) { return in_float(x).detach(); };
  EXPECT_EQ(check(options(), cut_too, leaf({2})).verdict, Verdict::NotApplicable);
}

TEST(GradcheckOptions, RefuseAnUnknownMode) {
  const Options options{.checks = {"gradcheck"}, .settings = {{"gradcheck", "quick"}}};
  EXPECT_THROW(check(options, "aten::sin", leaf({2})), c10::Error);
}

}  // namespace
}  // namespace cct::test
