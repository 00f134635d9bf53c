#include "report/text.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "report/summary.h"
#include "sample_report.h"

namespace cct::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

TEST(Text, SaysWhatWhereAndHowToFix) {
  EXPECT_EQ(to_string(square_violation()),
            R"(FAIL demo::square, sample 0, backward: inplace_into_plain [fragile]
  aten::mul_.Tensor writes a wrapped tensor into a plain one.
  Fails when x is wrapped and grad_output is plain (1 of 4 permutations).
  In node CppNode<demo::Square>
    #0 demo::Square::backward  ops/square.cpp:46
         return {(g[0] * 2).mul_(x)};
    #1 torch::autograd::apply
  The plain tensor came from aten::mul.Scalar.
    #0 demo::twice
  Fragile: it works in plain eager code, and breaks under vmap and tensor subclasses.
  Fix: use aten::mul.
  Rerun: cct check demo.square/0 --checks backward
    Add --permutation wp for one failing permutation alone.)");
}

TEST(Text, QualifiesAnExpectedFailure) {
  const std::string text = to_string(sample_report().results[1]);
  EXPECT_THAT(text, StartsWith("XFAIL demo::square, sample 1"));
  EXPECT_THAT(text, HasSubstr("Expected: The formula multiplies in place."));
  EXPECT_THAT(text, HasSubstr("(1 of 4 permutations; not exhaustive; 1 illegal left out)"));
  EXPECT_THAT(text, HasSubstr("which makes new tensors fake too"));
}

TEST(Text, GivesTheReasonWhenThereIsNoFinding) {
  EXPECT_EQ(to_string(result_of("sin/2", Verdict::Crash, "SIGSEGV")),
            "CRASH aten::sin, sample sin/2, operator: SIGSEGV");
}

TEST(Text, NamesAPhaseThatIsNotTheChecks) {
  Result result = square_violation();
  result.check = "double_backward";
  EXPECT_THAT(to_string(result), HasSubstr("In phase backward, node CppNode"));
}

TEST(Text, HasColorOnlyOnRequest) {
  EXPECT_THAT(format_result(square_violation(), {.color = true}), StartsWith("\x1b[1;31mFAIL"));
  EXPECT_THAT(format_summary(sample_report()), Not(HasSubstr("\x1b")));
}

TEST(Text, KeepsUsersTextFromDrivingTheTerminal) {
  const std::string text = to_string(result_of("a\x1b[2J\nb", Verdict::Error, "x\r\nPASS y"));
  EXPECT_EQ(text, "ERROR aten::sin, sample a\\x1b[2J\\nb, operator: x\\x0d\n  PASS y");
}

TEST(Printable, KeepsValidCharactersAndSpellsTheRest) {
  EXPECT_EQ(printable("é ∂ 😀"), "é ∂ 😀");
  EXPECT_EQ(printable("\xC2\x9B|\xC0\x80|\xED\xA0\x80|\xE2\x88"),
            R"(\xc2\x9b|\xc0\x80|\xed\xa0\x80|\xe2\x88)");
}

TEST(Summary, CountsEveryVerdictAndReason) {
  EXPECT_EQ(format_summary(sample_report()),
            "not_applicable, by reason:\n"
            "       1  nothing requires grad\n"
            "5 results from 8 permutations (1 result not exhaustive) in shard 2/3: 1 pass, "
            "1 violation, 1 expected_failure, 1 not_applicable, 1 crash\n"
            "1 input could not be read.\n"
            "Incomplete: the run was interrupted before every check had finished.\n");
}

TEST(Summary, OfACleanRunIsItsCaveatsAndOneLine) {
  Report report{.results = std::vector(2, result_of("s", Verdict::Pass, "no backward"))};
  EXPECT_EQ(format_conclusion({}, report, /*verbose=*/false), "2 results: 2 pass\n");
  report.results[0].caveats = report.results[1].caveats = {"it was sampled"};
  EXPECT_EQ(format_conclusion({}, report, /*verbose=*/false),
            "NOTE aten::sin: it was sampled.\n2 results: 2 pass\n");
}

TEST(Summary, CountsPassesThatLeftSomethingOut) {
  const Report report{.results = {result_of("s", Verdict::Pass, "no backward")}};
  EXPECT_THAT(format_summary(report),
              StartsWith("pass with a remark, by reason:\n       1  no backward\n"));
}

TEST(Summary, StillCountsTheReasonsThatItDoesNotShow) {
  Report report;
  for (int i = 0; i < 26; ++i) {
    report.results.push_back(result_of("s", Verdict::Inconclusive, std::to_string(i / 2)));
  }
  EXPECT_THAT(format_summary(report), HasSubstr("       6  3 other reasons"));
}

}  // namespace
}  // namespace cct::test
