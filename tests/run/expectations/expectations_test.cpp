#include "run/expectations/expectations.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.h"
#include "subject/checks.h"

namespace cct {
namespace {

using Names = std::vector<std::string>;
using Results = std::vector<Result>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A result of aten::sin that breaks these rules.
Result result(std::string_view name, std::string check, const Names& rules = {}) {
  Result made{.name = absl::StrCat("aten::sin/", name),
              .op = "aten::sin",
              .check = std::move(check),
              .verdict = rules.empty() ? Verdict::Pass : Verdict::Violation,
              .sample = std::string(name)};
  for (const std::string& rule : rules) {
    made.findings.push_back({.rule = rule, .at = "aten::item", .node = "CppNode<F<int, 2>>"});
  }
  return made;
}

// The same for a case of its entry.
Result of_entry(const std::string& sample, const std::string& dtype, const std::string& variant,
                const Names& rules = {}) {
  Result made = result("any name", "operator", rules);
  std::tie(made.entry, made.sample, made.dtype, made.variant) =
      std::tie(made.op, sample, dtype, variant);
  return made;
}

Result ended(Verdict verdict, std::string_view name = "a") {
  Result made = result(name, "operator");
  made.verdict = verdict;
  return made;
}

std::vector<Expectation> line(std::string_view members, std::string_view op = "aten::sin") {
  const ExpectationList list = read_expectation_text(
      "f", absl::StrCat(R"({"op":")", op, R"(","reason":"why",)", members, "}"));
  EXPECT_THAT(list.errors, IsEmpty());
  return list.lines;
}

std::vector<Verdict> verdicts(const Results& results) {
  std::vector<Verdict> all;
  for (const Result& each : results) all.push_back(each.verdict);
  return all;
}

Results judged(const std::vector<Expectation>& lines, Results results,
               Names checks = {"operator"}) {
  apply_expectations({.op = "aten::sin", .checks = std::move(checks)}, lines, results);
  return results;
}

Results judged_by_entry(ExpectedFailure failure, Results results) {
  failure.reason = "why";
  const OpInfo entry{.name = "aten::sin", .expected_failures = {std::move(failure)}};
  apply_expectations({.op = entry.name, .entry = &entry, .checks = {"operator"}}, {}, results);
  return results;
}

TEST(Expectations, OneOfAComplianceFindingHoldsWhenVmapPassesItOn) {
  Results results = {result("a", "backward", {"item"}), result("a", "vmap", {"item"}),
                     result("b", "vmap", {"item"})};
  for (Result& each : results) each.findings[0].phase = "backward";
  results[0].findings[0].wrapped = results[1].findings[0].wrapped = {"grad_output"};
  EXPECT_THAT(
      verdicts(judged(line(R"("check":"backward","rule":"item")"), results, {"backward", "vmap"})),
      ElementsAre(Verdict::ExpectedFailure, Verdict::ExpectedFailure, Verdict::Violation));
}

TEST(Expectations, AreRegisteredBeforeTheirEntryOrAfterIt) {
  Registry registry;
  registry.expect("aten::sin", {.rule = "item", .reason = "before"});
  registry.op("aten::sin");
  registry.expect("aten::sin", {.rule = "resize", .reason = "after"});
  EXPECT_THAT(names_of(registry.find("aten::sin")->expected_failures, &ExpectedFailure::reason),
              ElementsAre("before", "after"));
}

TEST(ExpectationFile, OpensFormat1) {
  const ExpectationList list = read_expectation_files({"expectations_format_1.jsonl"});
  ASSERT_THAT(list.errors, IsEmpty());
  ASSERT_EQ(list.lines.size(), 3);
  const Expectation& full = list.lines[1];
  EXPECT_EQ(full.line, 3);
  EXPECT_EQ(full.op, "aten::add.Tensor");
  EXPECT_EQ(full.cases, "aten::add.Tensor/*");
  const ExpectedFailure& failure = full.failure;
  EXPECT_THAT((Names{failure.rule, failure.reason, failure.checks, failure.samples, failure.dtypes,
                     failure.variants, failure.at, failure.node, failure.since, failure.until}),
              ElementsAre("resize,crash", "Grows a buffer.", "backward,forward_ad", "rows",
                          "float64", "out", "aten::resize_", "Add*", "2.8", "99.0"));
}

TEST(ExpectationFile, RefusesEachBadLineAndKeepsTheRest) {
  const ExpectationList list = read_expectation_text("f", R"({"op":"aten::sin","rule":"item"}
{"op":"aten::sin","rule":"item","reason":" "}
{"op":"aten::sin","reason":"x"}
{"op":"aten::gathr","rule":"item","reason":"x"}
{"op":"aten::sin","rule":"dataptr","reason":"x"}
{"op":"aten::sin","rule":"item","check":"operator,bakward","reason":"x"}
{"op":"aten::sin","rule":"item","checks":"operator","reason":"x"}
{"op":"aten::sin","rule":"item","since":2.10,"reason":"x"}
{"op":"aten::sin","rule":"item","reason":"x"}
{"format":2}
{"op":"aten::sin","rule":"item","reason":"x"})");
  EXPECT_EQ(list.lines.size(), 1);
  EXPECT_THAT(list.errors,
              ElementsAre("f:1: \"reason\" is missing", HasSubstr("f:2: \"reason\": expected"),
                          "f:3: \"rule\" is missing", HasSubstr("'aten::gather'"),
                          HasSubstr("Did you mean 'data_ptr'?"),
                          HasSubstr("Did you mean 'backward'?"), HasSubstr("Did you mean 'check'?"),
                          HasSubstr("a version in quotes"), HasSubstr("f:10: format 2 is newer")));
}

TEST(Expectations, ExcuseAResultOnlyIfEveryFindingMatches) {
  const Results results =
      judged(line(R"("rule":"item")"),
             {result("a", "operator", {"item"}), result("b", "operator", {"item", "resize"})});
  EXPECT_THAT(verdicts(results), ElementsAre(Verdict::ExpectedFailure, Verdict::Violation));
  EXPECT_EQ(results[1].findings[0].expected, "why");
  EXPECT_EQ(results[1].findings[1].expected, "");
}

TEST(Expectations, MatchEveryField) {
  const auto verdict = [](std::string_view members) {
    return judged(line(absl::StrCat(R"("rule":"item",)", members)),
                  {result("a", "operator", {"item"})})[0]
        .verdict;
  };
  for (const char* members :
       {R"("at":"aten::it*")", R"("node":"CppNode<F<int, 2>>")", R"("case":["x","aten::sin/a"])",
        R"("sample":"a")", R"("since":"2.8")"}) {
    EXPECT_EQ(verdict(members), Verdict::ExpectedFailure) << members;
  }
  for (const char* members : {R"("at":"aten::mul_")", R"("node":"Sin*")", R"("case":"a")",
                              R"("check":"backward")", R"("until":"2.1")", R"("since":"99.0")"}) {
    EXPECT_EQ(verdict(members), Verdict::Violation) << members;
  }
  EXPECT_EQ(
      judged(line(R"("rule":"item")", "aten::cos"), {result("a", "operator", {"item"})})[0].verdict,
      Verdict::Violation);
}

TEST(Expectations, ExcuseACrashOnlyByName) {
  const Results all{ended(Verdict::Crash), ended(Verdict::Timeout), ended(Verdict::Error)};
  EXPECT_THAT(verdicts(judged(line(R"("rule":"crash,error")"), all)),
              ElementsAre(Verdict::ExpectedFailure, Verdict::Timeout, Verdict::ExpectedFailure));
  EXPECT_EQ(judged(line(R"("rule":"*")"), all), all);
}

TEST(Expectations, OfAnEntryMatchSampleDtypeAndVariant) {
  const Results raw{of_entry("a", "float32", "base", {"item"}),
                    of_entry("a+strided", "float32", "base", {"item"}),
                    of_entry("ab", "float32", "base", {"item"}),
                    of_entry("a", "float64", "base", {"item"}),
                    of_entry("a", "float32", "out", {"item"})};
  EXPECT_THAT(verdicts(judged_by_entry(
                  {.rule = "item", .samples = "a", .dtypes = "float32", .variants = "base"}, raw)),
              ElementsAre(Verdict::ExpectedFailure, Verdict::ExpectedFailure, Verdict::Violation,
                          Verdict::Violation, Verdict::Violation));
  EXPECT_THAT(verdicts(judged_by_entry({.rule = "item", .variants = "out"}, raw)),
              ElementsAre(Verdict::Violation, Verdict::Violation, Verdict::Violation,
                          Verdict::Violation, Verdict::ExpectedFailure));
}

TEST(Stale, WhenNothingInItsScopeShowsIt) {
  const auto lines = line(R"("rule":"item","check":"operator","sample":"a*")");
  const Results results = judged(
      lines,
      {result("a1", "operator"), ended(Verdict::NotApplicable, "a2"), result("b", "operator")});
  EXPECT_THAT(verdicts(results),
              ElementsAre(Verdict::UnexpectedPass, Verdict::NotApplicable, Verdict::Pass));
  EXPECT_THAT(results[0].reason, testing::AllOf(HasSubstr("f:1 expects item"), HasSubstr("why")));
  EXPECT_THAT(
      verdicts(judged(lines, {result("a1", "operator"), result("a2", "operator", {"item"})})),
      ElementsAre(Verdict::Pass, Verdict::ExpectedFailure));
}

TEST(Stale, EvenWithNoPassToShowOn) {
  const auto lines = line(R"("rule":"item","check":"operator")");
  EXPECT_THAT(verdicts(judged(lines, {result("a", "operator", {"resize"})})),
              ElementsAre(Verdict::Violation, Verdict::UnexpectedPass));
  const Results results = judged(line(R"("rule":"item","check":"operator","sample":"typo")"),
                                 {result("a", "operator")});
  ASSERT_THAT(verdicts(results), ElementsAre(Verdict::Pass, Verdict::UnexpectedPass));
  EXPECT_THAT(results[1].reason, HasSubstr("matches no case"));
}

TEST(Stale, NeverWhenItsScopeWasNotWhollyRun) {
  const auto lines = line(R"("rule":"item","check":"operator")");
  Results cut{result("a", "operator")};
  apply_expectations({.op = "aten::sin", .checks = {"operator"}, .whole = false}, lines, cut);
  EXPECT_THAT(verdicts(cut), ElementsAre(Verdict::Pass));
  EXPECT_THAT(verdicts(judged(lines, {result("a", "backward")}, {"backward"})),
              ElementsAre(Verdict::Pass));
  EXPECT_THAT(verdicts(judged(lines, {result("a", "operator"), ended(Verdict::Crash, "b")})),
              ElementsAre(Verdict::Pass, Verdict::Crash));
  EXPECT_THAT(verdicts(judged_by_entry({.rule = "item", .checks = "operator", .dtypes = "float16"},
                                       {of_entry("a", "float32", "base")})),
              ElementsAre(Verdict::Pass));
}

TEST(Stale, OnlyOnAReleaseThatAnEntryWasVerifiedOn) {
  const auto verdict_if_verified_on = [](std::string releases) {
    const OpInfo entry{
        .name = "aten::sin",
        .expected_failures = {{.rule = "item", .reason = "why", .checks = "operator"}},
        .verified_on = std::move(releases)};
    Results results{of_entry("a", "float32", "base")};
    apply_expectations({.op = entry.name, .entry = &entry, .checks = {"operator"}}, {}, results);
    return results.at(0).verdict;
  };
  EXPECT_EQ(verdict_if_verified_on(""), Verdict::UnexpectedPass);
  EXPECT_EQ(verdict_if_verified_on("1.13," + torch_version()), Verdict::UnexpectedPass);
  EXPECT_EQ(verdict_if_verified_on("1.13,2.1"), Verdict::Pass);
}

TEST(Stale, ForEachListedCheckOnItsOwnButForAStarTogether) {
  const Results raw{result("a", "operator", {"item"}), result("a", "backward")};
  EXPECT_THAT(verdicts(judged(line(R"("rule":"item","check":"operator,backward")"), raw,
                              default_check_names())),
              ElementsAre(Verdict::ExpectedFailure, Verdict::UnexpectedPass));
  EXPECT_THAT(verdicts(judged(line(R"("rule":"item")"), raw, default_check_names())),
              ElementsAre(Verdict::ExpectedFailure, Verdict::Pass));
  EXPECT_THAT(verdicts(judged(line(R"("rule":"item")"), {raw[1]}, default_check_names())),
              ElementsAre(Verdict::UnexpectedPass));
  EXPECT_THAT(verdicts(judged(line(R"("rule":"item")"), {raw[1]}, {"backward"})),
              ElementsAre(Verdict::Pass));
}

TEST(Stale, ForAGroupOnlyIfNoneOfItsChecksShowsIt) {
  const auto lines = line(R"("rule":"item","check":"compliance")");
  const Results raw{result("a", "operator", {"item"}), result("a", "backward"),
                    result("a", "compiled", {"item"})};
  EXPECT_THAT(verdicts(judged(lines, raw, default_check_names())),
              ElementsAre(Verdict::ExpectedFailure, Verdict::Pass, Verdict::Violation));
  EXPECT_THAT(verdicts(judged(lines, {raw[1]}, default_check_names())),
              ElementsAre(Verdict::UnexpectedPass));
  EXPECT_EQ(judged(line(R"("rule":"item","check":"all")"), raw)[2].verdict,
            Verdict::ExpectedFailure);
}

TEST(Stale, IsJudgedAlikeOneCheckAtATime) {
  for (const char* members : {R"("rule":"item")", R"("rule":"item","check":"operator,backward")",
                              R"("rule":"item","check":"compliance")"}) {
    for (unsigned failing = 0; failing < 1U << default_check_names().size(); ++failing) {
      Results raw;
      for (const std::string& check : default_check_names()) {
        raw.push_back(
            result("a", check, (failing >> raw.size()) % 2 == 1 ? Names{"item"} : Names{}));
      }
      const auto lines = line(members);
      const Results together = judged(lines, raw, default_check_names());
      for (size_t i = 0; i < raw.size(); ++i) {
        if (needs_default_checks({.op = "aten::sin", .checks = {raw[i].check}}, lines, {raw[i]})) {
          EXPECT_EQ(raw[i].verdict, Verdict::Pass);
        } else {
          EXPECT_THAT(judged(lines, {raw[i]}, {raw[i].check}), ElementsAre(together[i]));
        }
      }
    }
  }
}

TEST(Stale, WhenItsOperatorIsNotInTheRun) {
  const auto unclaimed = [](std::string_view op) {
    return verdicts(unclaimed_expectations(line(R"("rule":"item","check":"operator")", op),
                                           {"aten::sin"}, {"operator"}));
  };
  EXPECT_THAT(unclaimed("aten::cos"), ElementsAre(Verdict::UnexpectedPass));
  EXPECT_THAT(unclaimed("aten::sin"), IsEmpty());
  EXPECT_THAT(unclaimed("aten::sin_"), IsEmpty());
  EXPECT_THAT(unclaimed("aten::sin.out"), IsEmpty());
}

TEST(Draft, ExcusesWhatItWasDrawnFromAndNothingElse) {
  const Results raw{result("a,\"b\"", "operator", {"item", "resize"}),
                    result("c", "operator", {"item"}), ended(Verdict::Crash, "d"),
                    result("e", "operator")};
  const ExpectationList list = read_expectation_text("f", draft_expectations(raw));
  ASSERT_THAT(list.errors, IsEmpty());
  const Results excused = judged(list.lines, raw);
  EXPECT_THAT(verdicts(excused), ElementsAre(Verdict::ExpectedFailure, Verdict::ExpectedFailure,
                                             Verdict::ExpectedFailure, Verdict::Pass));
  EXPECT_EQ(draft_expectations(excused), draft_expectations(raw));

  Results worse = raw;
  worse[3] = result("e", "operator", {"item"});
  EXPECT_EQ(judged(list.lines, worse)[3].verdict, Verdict::Violation);
}

TEST(Draft, KeepsTheReasonsThatWereGiven) {
  EXPECT_THAT(
      draft_expectations(judged(line(R"("rule":"item")"), {result("a", "operator", {"item"})})),
      HasSubstr(R"("reason":"why")"));
}

}  // namespace
}  // namespace cct
