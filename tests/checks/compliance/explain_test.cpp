// What a finding says beyond its rule, and the options for debugging one.
#include <torch/csrc/autograd/generated/variable_factories.h>

#include <csignal>
#include <sstream>

#include "checks/helpers.h"

namespace cct::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Tensor scaled_in_place(const Tensor& grad, const Tensor& x) {
  const Tensor twice = grad * 2;  // The origin.
  return twice.mul_(x);           // The fault.
}

TEST(Finding, PointsAtAFactoryThatRunsBelowAutograd) {
  const auto fills = [](const Tensor& x) {
    const Tensor buffer = torch::zeros(x.sizes(), x.device());  // The origin.
    return buffer.add_(x);
  };
  const Note origin = check(only("operator"), fills, values({2})).findings.at(0).notes.at(0);
  EXPECT_EQ(origin.text, "The plain tensor came from aten::zeros.");
  EXPECT_THAT(origin.frames.at(0).source, HasSubstr("The origin."));
}

TEST(Finding, PointsAtTheFaultAndAtThePlainTensorsOrigin) {
  const Finding finding = check_square(only("backward"), scaled_in_place).findings.at(0);
  EXPECT_THAT(finding.frames.at(0).function, HasSubstr("scaled_in_place"));
  EXPECT_THAT(finding.frames[0].file, HasSubstr("explain_test.cpp"));
  EXPECT_THAT(finding.frames[0].source, HasSubstr("The fault."));
  EXPECT_EQ(finding.notes.at(0).text, "The plain tensor came from aten::mul.Scalar(grad_output).");
  EXPECT_THAT(finding.notes[0].frames.at(0).source, HasSubstr("The origin."));
  EXPECT_THAT(finding.fix, StartsWith("use aten::mul,"));
}

TEST(Finding, NamesFunctionsInsideLibTorch) {
  const Result result =
      check(only("operator"), "aten::narrow.Tensor", values({4}), 0, at::zeros({}, at::kLong), 2);
  ASSERT_THAT(result, Breaks("item"));
  EXPECT_THAT(result.findings[0].frames.at(0).function, StartsWith("at::native::narrow_tensor"));
}

TEST(Finding, BracketsAMetadataEdit) {
  const auto edits = [](const Tensor& x) {
    const Tensor y = x.sin();
    const Tensor z = x.cos();
    y.unsafeGetTensorImpl()->set_sizes_contiguous({1, 3});
    const Tensor w = z.exp();
    return y + w;
  };
  const Finding finding = check(only("operator"), edits, values({3})).findings.at(0);
  EXPECT_THAT(finding.message, HasSubstr("sizes changed from [3] to [1, 3]"));
  EXPECT_THAT(finding.notes.at(0).text, HasSubstr("after aten::cos"));
  EXPECT_THAT(finding.notes.at(1).text, HasSubstr("before aten::exp"));
}

TEST(Finding, GivesTheWorstElementAndWhereTheRunsDiffer) {
  const auto skewed = [](const Tensor& x) {
    const Tensor y = x.sin();
    const Tensor z = y * (at::isTensorSubclassLike(x) ? 3 : 2);  // They part.
    return z + 1;
  };
  const Tensor x = at::tensor({0.1F, 1.5F, 0.2F});
  const Finding finding = check(only("operator"), skewed, x).findings.at(0);
  EXPECT_THAT(finding.message, HasSubstr("most at [1]"));
  EXPECT_THAT(finding.notes.at(0).text, HasSubstr("first differ at aten::mul.Scalar"));
  EXPECT_THAT(finding.frames.at(0).source, HasSubstr("They part."));
}

TEST(Findings, AreOneForEachPlaceThatHasAFault) {
  const auto twice = [](const Tensor& a, const Tensor& b, const Tensor& c) {
    const Tensor first = a.clone().add_(b);
    return first * b.clone().add_(c);
  };
  const Result result = check(only("operator"), twice, values({2}), values({2}), values({2}));
  ASSERT_EQ(result.findings.size(), 2);
  EXPECT_THAT(result.findings[0].wrapped, ElementsAre("arg2"));
  EXPECT_THAT(result.findings[0].plain, ElementsAre("arg1"));
  EXPECT_THAT(result.findings[1].wrapped, ElementsAre("arg1"));
  EXPECT_THAT(result.findings[1].plain, ElementsAre("arg0"));
}

TEST(Debugging, RunsOnePermutationAndTracesIt) {
  std::ostringstream trace;
  Options options{.checks = {"backward"}, .permutation = "wp", .trace = &trace};
  EXPECT_THAT(check_square(options, scaled_in_place), Breaks("inplace_into_plain"));
  EXPECT_THAT(trace.str(), HasSubstr("aten::mul_.Tensor(plain float32[3], x: wrapped float32[3])"));

  options.permutation = "ww";
  EXPECT_THAT(check_square(options, scaled_in_place), Passes());
  options.permutation = "w";
  EXPECT_THAT(check_square(options, scaled_in_place).reason, HasSubstr("x, grad_output"));
}

TEST(DebuggingDeathTest, TrapsAtTheViolation) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(check_square({.checks = {"backward"}, .trap = true}, scaled_in_place),
              testing::KilledBySignal(SIGTRAP), "called from .*scaled_in_place");
}

std::vector<std::string> confirmations(const Result& result) {
  const std::vector<Note>& notes = result.findings.at(0).notes;
  return {notes.at(notes.size() - 2).text, notes.back().text};
}

TEST(Confirm, SaysWhichRealSubclassesBreak) {
  const Options options{.checks = {"operator"}, .confirm = true};
  const auto writes = [](const Tensor& a, const Tensor& b) { return a.clone().add_(b); };
  EXPECT_THAT(confirmations(check(options, writes, values({2}), values({2}))),
              ElementsAre(StartsWith("Under vmap it breaks"),
                          StartsWith("Under functionalization it breaks")));
  const auto reads = [](const Tensor& x) { return x * x[0].item<float>(); };
  EXPECT_THAT(confirmations(check(options, reads, values({2}))),
              ElementsAre(StartsWith("Under vmap it breaks"), "Under functionalization it works"));
}

TEST(Confirm, BatchesABackwardAloneAndSaysWhatItCannotTry) {
  const Options options{.checks = {"backward"}, .confirm = true};
  const Formula into_x = [](const Tensor& grad, const Tensor& x) { return (x * 2).mul_(grad); };
  EXPECT_THAT(confirmations(check_square(options, into_x))[0], StartsWith("Under vmap it breaks"));
  EXPECT_THAT(confirmations(check_square(options, scaled_in_place))[0],
              StartsWith("Under vmap it could not be tried"));
}

}  // namespace
}  // namespace cct::test
