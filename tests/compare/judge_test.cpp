#include "compare/judge.h"

#include <cct/verify.h>

#include <limits>

#include "checks/compiled/support.h"
#include "compare/flags.h"

namespace cct {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

Result judge(const at::Tensor& actual, const at::Tensor& expected, Comparison comparison = {},
             const std::string& name = "output", Reruns reruns = {}) {
  Judge judge(std::move(comparison), std::move(reruns));
  judge.compare({{name, actual}}, {{name, expected}}, "forward");
  return judge.result();
}

// Judges `actual` against `reference` of `x`, which it may run again.
Result judge_runs(const at::Tensor& actual, at::Tensor (*reference)(const at::Tensor&),
                  const at::Tensor& x) {
  const auto again = [=](const Perturbation& how) {
    const at::Tensor input = how.widened ? x.to(*how.widened) : x;
    return Steps{{{"output", reference(how.move ? how.move(input) : input)}}};
  };
  return judge(actual, reference(x), {}, "output", {.reference = again});
}

TEST(Judge, DescribesAMismatch) {
  const Result result = judge(values({1, 2, 3.5, 8}), values({1, 2, 3, 4}));
  ASSERT_THAT(found(result), ElementsAre("value_mismatch output"));
  EXPECT_EQ(result.findings[0].message,
            "output differs in 2 of 4 elements (50%), most at [3]: 8, expected 4 (largest error 4 "
            "absolute, 1 relative).");
}

TEST(Judge, LetsFloat8BeOneStepOffAndNoMore) {
  const at::Tensor x = Random(0).tensor({4096}, at::kFloat);
  for (const c10::ScalarType dtype : {at::kFloat8_e4m3fn, at::kFloat8_e5m2, at::kFloat8_e4m3fnuz}) {
    const at::Tensor expected = x.to(dtype);
    EXPECT_EQ(judge(x.to(at::kBFloat16).to(dtype), expected).verdict, Verdict::Pass) << dtype;
    EXPECT_EQ(judge((x * 1.1).to(dtype), expected).verdict, Verdict::Violation) << dtype;
    const at::Tensor one_doubled = x.clone();
    one_doubled[x.argmax()].mul_(2);
    EXPECT_EQ(judge(one_doubled.to(dtype), expected).verdict, Verdict::Violation) << dtype;
  }
}

TEST(Judge, ComparesFp4ByItsBits) {
  const at::Tensor pairs = at::tensor({0x12, 0x34}, at::kByte);
  EXPECT_EQ(
      judge((pairs + 1).view(at::kFloat4_e2m1fn_x2), pairs.view(at::kFloat4_e2m1fn_x2)).verdict,
      Verdict::Violation);
}

TEST(Judge, ReportsEveryMismatchOnce) {
  const at::Tensor x = values({1, 2});
  const NamedTensors actual = {
      {"a", x + 1}, {"b", x.to(at::kDouble)}, {"c", x.view({2, 1})}, {"e", x}, {"f", x}};
  const NamedTensors expected = {{"a", x}, {"b", x}, {"c", x}, {"d", x}, {"e", x}};
  Judge judge({});
  judge.compare(actual, expected, "forward");
  judge.compare(actual, expected, "forward");
  EXPECT_THAT(found(judge.result()),
              ElementsAre("value_mismatch a", "dtype_mismatch b", "shape_mismatch c",
                          "missing_tensor d", "extra_tensor f"));
}

TEST(Judge, EachSwitchTurnsOffItsOwnComparisonAlone) {
  const at::Tensor x = values({1, 2});
  EXPECT_THAT(judge({}, x, {.count = false}), Passes());
  EXPECT_THAT(judge(x.to(at::kHalf), x, {.dtype = false}), Passes());
  EXPECT_THAT(judge(x.to(at::kHalf) + 1, x, {.dtype = false}), Not(Passes()));
  EXPECT_THAT(judge(x.view({2, 1}), x, {.shape = false}), Passes());
  EXPECT_THAT(judge(x.view({2, 1}) + 1, x, {.shape = false}), Not(Passes()));
  EXPECT_THAT(judge(x.repeat({2}), x, {.shape = false}), Not(Passes()));
  EXPECT_THAT(judge(x + 1, x, {.values = false}), Passes());
  EXPECT_THAT(judge(x.to(at::kHalf), x, {.values = false}), Not(Passes()));
}

TEST(Judge, SqueezesOnlyDimensionsOfSizeOne) {
  const at::Tensor x = at::arange(6.0).view({2, 3});
  EXPECT_THAT(judge(x.view({1, 2, 1, 3}), x, {.squeeze = true}), Passes());
  EXPECT_THAT(found(judge(x.view({3, 2}), x, {.squeeze = true})),
              ElementsAre("shape_mismatch output"));
}

TEST(Judge, ToleranceGoesByNameThenDtypeThenAll) {
  const at::Tensor x = values({1, 2});
  Comparison comparison{.tolerance = Tolerance{.atol = 1}};
  EXPECT_THAT(judge(x + 0.5, x, comparison), Passes());
  comparison.tolerance_by_dtype[at::kFloat] = {.atol = 0.1};
  EXPECT_THAT(judge(x + 0.5, x, comparison), Not(Passes()));
  comparison.tolerance_by_name = {{"out*", {.atol = 1}}};
  EXPECT_THAT(judge(x + 0.5, x, comparison), Passes());
  EXPECT_THAT(judge(x + 0.5, x, comparison, "other"), Not(Passes()));
}

TEST(Judge, IntegersAreExactUnlessNamed) {
  const at::Tensor large = at::full({2}, int64_t{1} << 60, at::kLong);
  EXPECT_THAT(judge(large + 1, large, {.tolerance = Tolerance{.atol = 9}, .min_correlation = 0}),
              Not(Passes()));
  const at::Tensor small = values({1, 2}, at::kLong);
  EXPECT_THAT(judge(small + 1, small, {.tolerance_by_dtype = {{at::kLong, {.atol = 1}}}}),
              Passes());
}

TEST(Judge, BooleansGoByDissimilarity) {
  const at::Tensor expected = at::zeros({9}, at::kBool);
  const at::Tensor actual = at::arange(9).eq(0);
  EXPECT_THAT(judge(actual, expected).findings.at(0).message, HasSubstr("dissimilarity is 0.2"));
  EXPECT_THAT(judge(actual, expected, {.max_dissimilarity = 0.2}), Passes());
  EXPECT_THAT(judge(actual, expected, {.max_dissimilarity = 0.19}), Not(Passes()));
}

TEST(Judge, CorrelationPassesNoiseButNoScaleOrOffset) {
  const at::Tensor x = input({200}).detach();
  const at::Tensor noise = input({200}, 2).detach();
  const Comparison correlated{.min_correlation = 0.99};
  EXPECT_THAT(judge(x + noise * 0.01, x), Not(Passes()));
  EXPECT_THAT(judge(x + noise * 0.01, x, correlated), Passes());
  EXPECT_THAT(judge(x + noise, x, correlated).findings.at(0).message, HasSubstr("below 0.99"));
  EXPECT_THAT(judge(x * 2, x, correlated).findings.at(0).message, HasSubstr("a scale of 2"));
  EXPECT_THAT(judge(x + 1, x, correlated), Not(Passes()));
  EXPECT_THAT(judge(x * 2, x, {.min_correlation = 0.99, .max_scale_error = kInf}), Passes());
}

TEST(Judge, HandlesConstantsScalarsEmptiesAndNonFiniteValues) {
  for (const Comparison& comparison : {Comparison{}, Comparison{.min_correlation = 0.5}}) {
    EXPECT_THAT(judge(at::ones({3}) + 1e-6, at::ones({3}), comparison), Passes());
    EXPECT_THAT(judge(at::ones({3}) * 1.05, at::ones({3}), comparison), Not(Passes()));
    EXPECT_THAT(judge(at::ones({}) * 1.05, at::ones({}), comparison), Not(Passes()));
    EXPECT_THAT(judge(at::ones({0, 2}), at::ones({0, 2}), comparison), Passes());
    EXPECT_THAT(judge(at::ones({0, 3}), at::ones({0, 2}), comparison), Not(Passes()));
    const at::Tensor expected = values({1, 2, 3, kNan, kInf});
    EXPECT_THAT(judge(values({1.000001, 2, 3, kNan, kInf}), expected, comparison), Passes());
    EXPECT_THAT(judge(values({1, 2, 3, 4, kInf}), expected, comparison), Not(Passes()));
    EXPECT_THAT(judge(values({1, 2, 3, kNan, -kInf}), expected, comparison), Not(Passes()));
  }
}

TEST(Judge, NeverPassesTwiceTheValueHoweverSmall) {
  for (const c10::ScalarType dtype : {at::kFloat, at::kDouble, at::kBFloat16, at::kComplexFloat}) {
    for (const double magnitude : {1e3, 1.0, 1e-9}) {
      for (const int64_t count : {1, 20}) {
        const at::Tensor x = Random(count).tensor({count}, dtype) * magnitude;
        EXPECT_EQ(judge(x * 2, x).verdict, Verdict::Violation) << x;
      }
    }
  }
}

TEST(Judge, PassesWhatRoundingLeavesOfAZero) {
  const auto zero = [](const at::Tensor& x) { return (x + 0.7) - x - 0.7; };
  const at::Tensor x = input({20}).detach();
  ASSERT_GT(zero(x).count_nonzero().item<int64_t>(), 3);
  EXPECT_THAT(judge_runs(zero(x) * 2, zero, x), Passes());
  EXPECT_THAT(judge_runs(zero(x) + 1e-4, zero, x), Not(Passes()));
}

TEST(Judge, ExcusesOnlyWhatRoundingDoesToTheReference) {
  const at::Tensor x = values({1.01});
  const auto absorbs = [](const at::Tensor& y) { return y + 1e6 - 1e6; };
  EXPECT_THAT(judge_runs(x, absorbs, x), Passes());
  EXPECT_EQ(judge_runs(x * 3, absorbs, x).verdict, Verdict::Violation);
  const auto wrong_in_float = [](const at::Tensor& y) { return y * (y.itemsize() == 4 ? 0.9 : 1); };
  EXPECT_THAT(judge_runs(x, wrong_in_float, x), Passes());
  EXPECT_EQ(judge_runs(x * 0.89, wrong_in_float, x).verdict, Verdict::Violation);
  // Its result changes with the rounding mode, and is right all the same.
  const auto rounds = [](const at::Tensor& y) { return y.round(); };
  EXPECT_EQ(judge_runs(values({3}), rounds, values({2.5})).verdict, Verdict::Violation);
  const Reruns failing{
      .reference = [](const Perturbation&) -> Steps { throw std::runtime_error("no"); }};
  EXPECT_EQ(judge(x, absorbs(x), {}, "output", failing).verdict, Verdict::Violation);
}

TEST(Judge, NoiseExcusesOnlyDifferencesOfItsOwnSize) {
  for (const double chance : {0.5, 0.1}) {
    for (const int64_t count : {4, 2000}) {
      const Stack inputs = {input({count}).detach()};
      const auto dropout = [chance](double factor, bool in_other_order) {
        return [=](const at::Tensor& x) {
          if (in_other_order) at::rand({3});
          return at::dropout(x, chance, /*train=*/true) * factor;
        };
      };
      EXPECT_NE(verify(dropout(1, false), dropout(1, true), inputs).verdict, Verdict::Violation);
      for (const bool in_other_order : {false, true}) {
        EXPECT_EQ(verify(dropout(1, false), dropout(5, in_other_order), inputs).verdict,
                  Verdict::Violation);
      }
    }
  }
  const auto beside_noise = [](double factor) {
    return [=](const at::Tensor& x) { return at::cat({at::randn({4}) * 100, x + factor}); };
  };
  EXPECT_EQ(verify(beside_noise(0), beside_noise(1), {input({2})}).verdict, Verdict::Violation);
}

TEST(Judge, GradientsMayBeWaivedOrAbsentZerosButNotAliased) {
  const at::Tensor x = values({1, 2});
  EXPECT_THAT(judge(x + 1, x, {.waived = {"fc.*"}}, "grad(fc.bias)"), Passes());
  EXPECT_THAT(judge(x + 1, x, {.waived = {"fc.*"}}, "grad(conv.bias)"), Not(Passes()));
  EXPECT_THAT(judge(x + 1, x, {.waived = {"*"}}), Not(Passes()));
  EXPECT_THAT(judge({}, x * 0, {}, "grad(x)"), Passes());
  EXPECT_THAT(found(judge(x.view({2}), x, {}, "grad(x)")), ElementsAre("aliased_gradient grad(x)"));
}

TEST(ComparisonFlags, FillInTheComparison) {
  const Comparison comparison =
      comparison_from({.settings = {{"allclose", "1e-2:1e-3, half=0.1:0.2, output[1]=0:5"},
                                    {"correlation", "0.9"},
                                    {"no-compare", "dtype, count"},
                                    {"squeeze", "true"},
                                    {"waive", "a,b.*"}}});
  EXPECT_EQ(comparison.tolerance.value_or(Tolerance{}).atol, 1e-3);
  EXPECT_EQ(comparison.tolerance_by_dtype.at(at::kHalf).rtol, 0.1);
  EXPECT_EQ(comparison.tolerance_by_name.at(0).first, "output[1]");
  EXPECT_EQ(comparison.min_correlation, 0.9);
  EXPECT_TRUE(!comparison.dtype && !comparison.count && comparison.shape && comparison.squeeze);
  EXPECT_THAT(comparison.waived, ElementsAre("a", "b.*"));
}

const bool kRefusing = register_comparison(
    "refusing", {.comparer = [](const auto&, const auto&, const auto&) { return "is refused"; }});

TEST(ComparisonFlags, BringAUsersComparerToEveryCheck) {
  for (const char* name : {"compiled", "device", "stages"}) {
    Options options{.checks = {name}, .settings = {{"comparison", "refusing"}}};
    if (options.checks[0] == "device") options.settings["device"] = "lazy";
    EXPECT_THAT(to_string(check(options, "aten::sin", input({2}))), HasSubstr("output is refused"));
  }
}

TEST(ComparisonFlags, RefuseMalformedValuesByName) {
  const std::vector<std::pair<std::string, std::string>> settings = {
      {"allclose", "1e-3"},    {"allclose", "-1:0"},   {"allclose", "x=nan:0"},
      {"correlation", "1.5"},  {"dissimilarity", "a"}, {"no-compare", "sizes"},
      {"comparison", "absent"}};
  for (const auto& setting : settings) {
    EXPECT_THAT(error_of([&] { comparison_from({.settings = {setting}}); }),
                HasSubstr("--" + setting.first));
  }
}

}  // namespace
}  // namespace cct
