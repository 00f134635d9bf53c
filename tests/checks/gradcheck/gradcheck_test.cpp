#include <cct/registry.h>
#include <torch/csrc/autograd/functions/basic_ops.h>

#include <random>

#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::HasSubstr;

Tensor right(const Tensor& grad, const Tensor& x) { return grad * 2 * x.conj(); }

Tensor five_percent_off(const Tensor& grad, const Tensor& x) { return grad * 2 * x * 1.05; }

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

TEST_P(Gradcheck, CannotTellOnARampThatIsNarrowerThanItsSteps) {
  const auto normalize = [](const Tensor& x) { return x / x.norm().clamp_min(1e-12); };
  EXPECT_EQ(check(options(), normalize, at::zeros({3}).requires_grad_()).verdict,
            Verdict::Unchecked);
}

TEST_P(Gradcheck, CannotTellAtAKink) {
  EXPECT_EQ(check(options(), "aten::relu", at::zeros({2}).requires_grad_()).verdict,
            Verdict::Unchecked);
}

TEST_P(Gradcheck, DifferentiatesThroughAWrittenArgument) {
  EXPECT_THAT(check(options(), "aten::mul_.Tensor", leaf({3}), leaf({3})), Passes());
}

INSTANTIATE_TEST_SUITE_P(Modes, Gradcheck, testing::Values("full", "fast"));

TEST_P(Gradcheck, JudgesAKernelThatTakesOnlyFloat32) {
  const auto in_float = [](Formula formula) {
    return [formula](const Tensor& x) {
      TORCH_CHECK(x.scalar_type() == at::kFloat, "float32 only");
      return Square::apply(x, formula).sin();
    };
  };
  for (const Tensor& x : {leaf({3}), leaf({20, 20})}) {
    EXPECT_THAT(check(options(), in_float(right), x), Passes());
    EXPECT_THAT(check(options(), in_float(five_percent_off), x), Breaks("gradient_mismatch"));
  }
}

TEST_P(Gradcheck, JudgesAKernelThatComputesInFloat32WhateverItIsGiven) {
  const auto inside = [](Formula formula) {
    return [formula](const Tensor& x) {
      return Square::apply(x.to(at::kFloat), formula).exp().to(x.scalar_type());
    };
  };
  EXPECT_THAT(check(options(), inside(right), leaf({5})), Passes());
  EXPECT_THAT(check(options(), inside(five_percent_off), leaf({5})), Breaks("gradient_mismatch"));
}

TEST_P(Gradcheck, CatchesAFormulaThatIsWrongInFloat32Alone) {
  const Formula by_dtype = [](const Tensor& grad, const Tensor& x) {
    return x.scalar_type() == at::kFloat ? five_percent_off(grad, x) : right(grad, x);
  };
  EXPECT_THAT(check_square(options(), by_dtype), Breaks("gradient_mismatch"));
}

TEST_P(Gradcheck, FollowsTheSizeOfValuesAndInputs) {
  const Formula flipped = [](const Tensor& grad, const Tensor& x) { return -right(grad, x); };
  for (const double size : {1e-12, 1e-6, 1e6}) {
    const auto scaled = [size](Formula formula) {
      return [=](const Tensor& x) { return Square::apply(x, formula) * size; };
    };
    EXPECT_THAT(check(options(), scaled(right), leaf({3})), Passes());
    EXPECT_THAT(check(options(), scaled(flipped), leaf({3})), Breaks("gradient_mismatch"));
    const Tensor x = (values({3}) * size).requires_grad_();
    EXPECT_THAT(check_square(options(), flipped, x), Breaks("gradient_mismatch"));
    EXPECT_THAT(check(options(), "aten::log", x), Passes());
  }
  const Tensor mixed =
      at::tensor({1e-30, 1e-30, 1.0, 1.0}, at::kDouble).view({2, 2}).requires_grad_();
  EXPECT_THAT(check(options(), "aten::linalg_vector_norm", mixed, 2, Ints{1}), Passes());
}

TEST_P(Gradcheck, IsNotBlindedByAMaskOrALargeDerivative) {
  const auto beside = [](Formula formula) {
    return [formula](const Tensor& x) {
      return at::cat({Square::apply(x, formula), x - 1e9, x * 1e9, x.new_full({1}, -INFINITY)});
    };
  };
  EXPECT_THAT(check(options(), beside(right), leaf({3})), Passes());
  EXPECT_THAT(check(options(), beside(five_percent_off), leaf({3})), Breaks("gradient_mismatch"));
}

TEST_P(Gradcheck, FindsOneWrongElementAmongManyAndAmongKinks) {
  const Formula off_at_one = [](const Tensor& grad, const Tensor& x) {
    const Tensor scale = at::ones_like(x);
    scale[777] = 1.1;
    return right(grad, x) * scale;
  };
  const auto with_kinks = [](Formula formula) {
    return [formula](const Tensor& x) {
      return at::cat({Square::apply(x, formula), (x.narrow(0, 0, 2) - 1).relu()});
    };
  };
  const Tensor x = values({1000}).index_fill_(0, at::arange(2), 1).requires_grad_();
  EXPECT_THAT(check(options(), with_kinks(right), x), Passes());
  const Result result = check(options(), with_kinks(off_at_one), x);
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("[777]"));
}

TEST_P(Gradcheck, CatchesANanOrAnInfinityWhereDifferencesAreFinite) {
  for (const Formula formula : std::initializer_list<Formula>{
           [](const Tensor& grad, const Tensor& x) { return right(grad, x) * NAN; },
           [](const Tensor& grad, const Tensor& x) { return right(grad, x) / 0.0; }}) {
    const Result result = check_square(options(), formula);
    ASSERT_THAT(result, Breaks("gradient_mismatch"));
    EXPECT_THAT(result.findings[0].fix, HasSubstr("0 / 0"));
  }
  const Tensor partly_outside = at::tensor({-1.0, 0.0, 4.0}).requires_grad_();
  EXPECT_THAT(check(options(), "aten::sqrt", partly_outside), Passes());
}

TEST_P(Gradcheck, CatchesAGradientThatIsLeftOut) {
  const Result result =
      check_square(options(), [](const Tensor&, const Tensor&) { return Tensor(); });
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("no gradient reaches x"));
  const auto takes_only_its_shape = [](const Tensor& a, const Tensor& b) { return a.view_as(b); };
  EXPECT_THAT(check(options(), takes_only_its_shape, leaf({2}), leaf({2})), Passes());
}

TEST_P(Gradcheck, CatchesALossThatIgnoresItsGradOutput) {
  const Result result =
      check_square(options(), [](const Tensor&, const Tensor& x) { return 2 * x; }, leaf({}));
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("not linear in its grad_output"));
}

TEST_P(Gradcheck, IsNotMisledByKinksThatItsStepsCross) {
  const auto sorts = [](const Tensor& x) {
    TORCH_CHECK(x.scalar_type() == at::kFloat, "float32 only");
    return std::get<0>(x.sort());
  };
  EXPECT_THAT(check(options(), sorts, leaf({90})), Passes());
  const auto in_bfloat16 = [](const Tensor& x) { return (x.to(at::kBFloat16) * 2).to(x.dtype()); };
  EXPECT_THAT(check(options(), in_bfloat16, leaf({9})), Passes());
  const Tensor near_a_stair = at::tensor({0.123501, 900.0, 0.3}, at::kDouble).requires_grad_();
  EXPECT_THAT(check(options(), "aten::round.decimals", near_a_stair, kw("decimals", 3)), Passes());
}

TEST_P(Gradcheck, NamesMemoryThatWasNeverWritten) {
  const Result result = check_square(options(), [](const Tensor& grad, const Tensor& x) {
    return at::empty_like(x).add_(right(grad, x));
  });
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("memory that was never written"));
  EXPECT_THAT(result.findings[0].fix, HasSubstr("zeros"));
}

TEST_P(Gradcheck, CatchesASecondOrderThatIsDroppedAndNotOneThatIsDeclaredAbsent) {
  const Result dropped = check_square(
      options(), [](const Tensor& grad, const Tensor& x) { return right(grad, x).detach(); });
  ASSERT_THAT(dropped, Breaks("gradient_mismatch"));
  EXPECT_EQ(dropped.findings[0].phase, "double_backward");

  const Result declared = check_square(options(), [](const Tensor& grad, const Tensor& x) {
    const Tensor result = right(grad, x).detach().requires_grad_(at::GradMode::is_enabled());
    return torch::autograd::DelayedError("just once", 1).apply({result})[0];
  });
  EXPECT_THAT(declared, Passes());
  EXPECT_THAT(declared.reason, HasSubstr("just once"));
}

TEST_P(Gradcheck, ShowsTheFormulasLine) {
  const Result result = check_square(options(), five_percent_off);
  ASSERT_THAT(result, Breaks("gradient_mismatch"));
  ASSERT_FALSE(result.findings[0].frames.empty());
  EXPECT_THAT(result.findings[0].frames[0].source, HasSubstr("1.05"));
}

TEST_P(Gradcheck, CannotTellOfASubjectWithAGeneratorOfItsOwn) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 own(seed);
    const auto drops = [&](const Tensor& x) { return x * (own() % 4 == 0 ? 0 : 2); };
    const Result result = check(options(), drops, leaf({8}));
    EXPECT_NE(result.verdict, Verdict::Violation) << result;
  }
}

CCT_REGISTER(gradcheck_test, registry) {
  registry.op("aten::embedding").nonsmooth("a row is padding", [](const Stack& args) {
    return args[2].toInt() >= 0;
  });
}

TEST_P(Gradcheck, KnowsWhatTheRegistryDoesOfAnOperatorsDomain) {
  const Tensor rows = at::tensor({0, 1}, at::kLong);
  EXPECT_THAT(check(options(), "aten::embedding", leaf({2, 2}), rows), Passes());
  EXPECT_THAT(check(options(), "aten::embedding", leaf({2, 2}), rows, 0).reason,
              HasSubstr("a row is padding"));
}

TEST(GradcheckOptions, IsADefaultCheckAndNoneOfTheGroupCompliance) {
  EXPECT_THAT(check_square({}, five_percent_off), Breaks("gradient_mismatch"));
  EXPECT_THAT(check_square(only("compliance"), five_percent_off), Passes());
}

TEST(GradcheckOptions, RefuseAnUnknownMode) {
  const Options options{.checks = {"gradcheck"}, .settings = {{"gradcheck", "quick"}}};
  EXPECT_THROW(check(options, "aten::sin", leaf({2})), c10::Error);
}

TEST(Settings, AreRefusedUnlessAChosenCheckReadsThem) {
  const auto error_with = [](const std::string& key, const std::string& value) -> std::string {
    try {
      return check({.checks = {"operator"}, .settings = {{key, value}}}, "aten::sin", leaf({2}))
          .reason;
    } catch (const c10::Error& error) {
      return error.what_without_backtrace();
    }
  };
  EXPECT_THAT(error_with("no-warp", "true"), HasSubstr("Did you mean 'no-wrap'?"));
  EXPECT_THAT(error_with("compiler", "fuser"), HasSubstr("no effect"));
  EXPECT_THAT(error_with("no-wrap", "yes"), HasSubstr("true or false"));
  EXPECT_THAT(error_with("no-wrap", "true"), HasSubstr("nothing was wrapped"));
  EXPECT_EQ(error_with("no-wrap", "false"), "");
}

}  // namespace
}  // namespace cct::test
