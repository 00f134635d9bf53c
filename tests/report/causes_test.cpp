#include "report/causes.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "report/summary.h"
#include "report/table.h"
#include "sample_report.h"

namespace cct::test {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;

Result failure(const std::string& op, int guess, std::string check, Finding finding) {
  const std::string name = absl::StrCat(op, "/guess", guess);
  finding.rerun = absl::StrCat("cct check ", name, " --checks ", check);
  return {.name = name,
          .op = op,
          .check = std::move(check),
          .verdict = Verdict::Violation,
          .findings = {std::move(finding)}};
}

Finding on_line(int line, std::string rule = "data_ptr") {
  return {.rule = std::move(rule), .frames = {{"helper", "ops.cpp", line, "x.data_ptr();"}}};
}

Finding wrong_gradient(std::string input) {
  return {.rule = "gradient_mismatch", .at = std::move(input), .node = "CppNode<F>"};
}

Result ended(const std::string& op, std::string check, Verdict verdict, std::string reason = "") {
  return {.name = op,
          .op = op,
          .check = std::move(check),
          .verdict = verdict,
          .reason = std::move(reason)};
}

std::string blocks_of(const std::vector<Result>& results) {
  std::string out;
  for (const Cause& cause : causes_of(results)) out += format_cause(cause) + "\n";
  return out;
}

size_t cause_count(const std::vector<Result>& results) { return causes_of(results).size(); }

TEST(Causes, OneLineIsOneBlockWithItsSimplestExample) {
  std::vector<Result> results;
  for (const char* check : {"backward", "operator"}) {
    for (const char* op : {"a::g", "a::f"}) {
      for (const int guess : {10, 2}) results.push_back(failure(op, guess, check, on_line(7)));
    }
  }
  EXPECT_EQ(blocks_of(results), R"(FAIL a::f, sample guess2, operator: data_ptr [wrong]
    #0 helper  ops.cpp:7
         x.data_ptr();
  Rerun: cct check a::f/guess2 --checks operator
  Seen in 4 cases under 2 checks (operator and backward), for 2 operators: a::f and a::g.
)");
  EXPECT_THAT(count_causes(results), ::testing::StartsWith("8 failures from 1 cause. --verbose"));
}

TEST(Causes, AnExampleThatNeedsNoModeGoesFirst) {
  std::vector results = {failure("a::f", 0, "operator", on_line(7)),
                         failure("a::f", 1, "backward", on_line(7))};
  results[0].findings[0].only_under_mode = true;
  EXPECT_THAT(blocks_of(results), StartsWith("FAIL a::f, sample guess1"));
}

TEST(Causes, AnotherLineOrRuleIsAnotherCauseInAnyOrder) {
  std::vector results = {failure("a::f", 0, "operator", on_line(7)),
                         failure("a::f", 1, "operator", on_line(8)),
                         failure("a::f", 2, "operator", on_line(7, "item"))};
  EXPECT_EQ(cause_count(results), 3);
  const std::string blocks = blocks_of(results);
  std::ranges::reverse(results);
  EXPECT_EQ(blocks_of(results), blocks);
}

TEST(Causes, WithoutALineEachOperatorAndInputHasItsOwn) {
  std::vector<Result> results;
  for (int guess = 0; guess < 16; ++guess) {
    results.push_back(failure("a::f", guess, "gradcheck", wrong_gradient("x")));
    results.back().findings[0].message = absl::StrCat("It is ", guess, ".");
  }
  EXPECT_THAT(blocks_of(results), EndsWith("in 16 cases under 1 check (gradcheck), for a::f.\n"));
  results.push_back(failure("a::f", 0, "gradcheck", wrong_gradient("y")));
  results.push_back(failure("a::g", 0, "gradcheck", wrong_gradient("x")));
  EXPECT_EQ(cause_count(results), 3);
}

TEST(Causes, ASharedCallerOrHeaderJoinsNoUnrelatedFaults) {
  const auto count_for = [](const std::vector<Frame>& first, const std::vector<Frame>& second) {
    return cause_count({failure("a::f", 0, "operator", {.rule = "crash", .frames = first}),
                        failure("a::g", 0, "operator", {.rule = "crash", .frames = second})});
  };
  const Frame caller = on_line(7).frames[0];
  EXPECT_EQ(count_for({{"at::native::f"}, caller}, {{"at::native::g"}, caller}), 2);
  const Frame header{"apply", "/opt/include/torch/csrc/autograd/custom_function.h", 9, "f();"};
  EXPECT_EQ(count_for({header}, {header}), 2);
  const Frame libc{"abort", "./stdlib/abort.c", 79};
  EXPECT_EQ(count_for({libc, caller}, {libc, on_line(8).frames[0]}), 2);
  EXPECT_EQ(count_for({libc, caller}, {libc, caller}), 1);
}

TEST(Causes, TheTangentOfAnInPlaceCallBelongsToItsLine) {
  Finding in_kernel = on_line(7);
  in_kernel.frames.insert(in_kernel.frames.begin(), {"torch::autograd::VariableType::add__Tensor"});
  EXPECT_EQ(cause_count({failure("a::f", 0, "operator", on_line(7)),
                         failure("a::f", 0, "forward_ad", in_kernel)}),
            1);
}

TEST(Causes, ALoopIsOneCauseWhereverItWasStopped) {
  EXPECT_EQ(cause_count({failure("a::f", 0, "operator", on_line(7, "timeout")),
                         failure("a::f", 1, "operator", on_line(8, "timeout"))}),
            1);
}

TEST(Causes, FailuresWithoutFindingsAreGroupedByReason) {
  EXPECT_EQ(blocks_of({ended("a::f", "backward", Verdict::Unchecked, "no sample"),
                       ended("a::f", "operator", Verdict::Unchecked, "no sample")}),
            "UNCHECKED a::f, operator: no sample\n"
            "  Seen under 2 checks (operator and backward), for a::f.\n");
  EXPECT_EQ(cause_count({result_of("a", Verdict::Error, "bad size [2, 3]"),
                         result_of("b", Verdict::Error, "bad size [4]"),
                         result_of("c", Verdict::Error, "bad dtype")}),
            2);
  EXPECT_EQ(cause_count({result_of("a", Verdict::UnexpectedPass, "known.jsonl:1 expects item"),
                         result_of("a", Verdict::UnexpectedPass, "known.jsonl:2 expects item")}),
            2);
}

TEST(Causes, WhatWasExpectedIsNoCause) {
  EXPECT_THAT(blocks_of({sample_report().results[1]}), IsEmpty());
  std::vector results = {failure("a::f", 0, "operator", on_line(7))};
  results[0].findings.push_back(sample_report().results[1].findings[0]);
  EXPECT_THAT(causes_of(results), SizeIs(1));
}

TEST(Causes, TheWrongOnesLead) {
  std::vector results = {failure("a::f", 0, "operator", on_line(7)),
                         failure("a::z", 0, "gradcheck", wrong_gradient("x"))};
  results[0].findings[0].severity = "fragile";
  EXPECT_THAT(blocks_of(results), StartsWith("FAIL a::z"));
  EXPECT_THAT(count_causes(results), HasSubstr("2 causes, of which 1 is fragile"));
}

TEST(Causes, ARawKernelTakesInItsConsequencesAndNoOtherFault) {
  const auto in = [](const char* function, int line, const char* rule) {
    return Finding{.rule = rule, .frames = {{function, "ops.py", line}}};
  };
  std::vector results = {failure("a::f", 0, "vmap", in("Raw.backward", 9, "vmap_throws")),
                         failure("a::f", 0, "backward", in("Raw.backward", 9, "data_ptr")),
                         failure("a::f", 0, "operator", in("Raw.forward", 4, "data_ptr"))};
  EXPECT_EQ(cause_count(results), 1);
  EXPECT_THAT(blocks_of(results), HasSubstr("It also causes vmap_throws"));
  results.push_back(failure("a::f", 0, "gradcheck", in("Raw.backward", 9, "gradient_mismatch")));
  results.push_back(failure("a::f", 0, "operator", in("Other.forward", 20, "data_ptr")));
  EXPECT_EQ(cause_count(results), 3);
}

TEST(Causes, ManyOperatorsAreCounted) {
  std::vector<Result> results;
  results.reserve(30);
  for (int i = 10; i < 40; ++i) {
    results.push_back(failure(absl::StrCat("a::f", i), 0, "operator", on_line(7)));
  }
  EXPECT_THAT(blocks_of(results), HasSubstr("for 30 operators: a::f10, a::f11, "));
  EXPECT_THAT(blocks_of(results), EndsWith("a::f17 and 22 more.\n"));
}

TEST(Table, GivesTheMostTellingVerdictOfEachCell) {
  const std::vector results = {ended("a::é\n", "backward", Verdict::NotApplicable),
                               ended("a::é\n", "operator", Verdict::Pass),
                               ended("a::é\n", "operator", Verdict::Inconclusive),
                               ended("a::broken", "operator", Verdict::Crash),
                               ended("a::broken", "operator", Verdict::Pass),
                               ended("a::broken", "backward", Verdict::Crash),
                               ended("a::broken", "backward", Verdict::Error),
                               ended("a::known", "operator", Verdict::ExpectedFailure),
                               ended("a::known", "operator", Verdict::Pass)};
  EXPECT_EQ(format_table(results, /*every_row=*/false),
            "             operator   backward\n"
            "  a::broken  CRASH 1/2  FAIL 2/2\n"
            "  a::known   xfail 1/2  -\n"
            "  a::é\\n     pass 1/2   n/a\n");
}

TEST(Table, OfManyOperatorsListsThoseThatFail) {
  std::vector<Result> results;
  results.reserve(1401);
  for (int i = 0; i < 1400; ++i) {
    results.push_back(ended(absl::StrCat("a::f", i), "operator", Verdict::Pass));
  }
  EXPECT_EQ(format_table(results, /*every_row=*/false), "No failure in 1400 operators.\n");
  results.push_back(ended("a::g", "operator", Verdict::Unchecked));
  EXPECT_EQ(format_table(results, /*every_row=*/false),
            "        operator\n"
            "  a::g  UNCHECKED 1/1\n"
            "No failure in 1400 other operators.\n");
  EXPECT_EQ(std::ranges::count(format_table(results, /*every_row=*/true), '\n'), 1402);
}

}  // namespace
}  // namespace cct::test
