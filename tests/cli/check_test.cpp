#include <absl/strings/str_cat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/cli_test.h"

namespace cct {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

auto HasVerdict(Verdict verdict) { return Field(&Result::verdict, verdict); }

TEST_F(Cli, ResultsAreTheSameForAnyJobsOrSharding) {
  const std::string selection =
      "'sound*' faulty.reads faulty.mended aten::sin --checks operator,backward ";
  std::vector<Result> whole = check(selection + "--jobs 1", 1);
  const std::string printed = last.out;
  EXPECT_EQ(check(selection + "--jobs 3", 1), whole);
  EXPECT_EQ(last.out, printed);
  EXPECT_THAT(printed, Not(HasSubstr("\x1b")));

  for (const std::string shard : {"1", "2", "3"}) {
    run(absl::StrCat("cct check --load planted.so ", selection, "--shard ", shard, "/3 --json ",
                     shard, ".json"));
  }
  EXPECT_EQ(run("cct merge 3.json 1.json 2.json --json merged.json").status, 1);
  std::vector<Result> merged = report("merged.json").results;
  for (std::vector<Result>* results : {&whole, &merged}) {
    std::ranges::sort(*results, {},
                      [](const Result& result) { return result.name + result.check; });
  }
  EXPECT_EQ(merged, whole);

  const Outcome short_of_one = run("cct merge 1.json 3.json");
  EXPECT_EQ(short_of_one.status, 2);
  EXPECT_THAT(short_of_one.err, HasSubstr("missing"));
  run("cct check aten::sin --shard 2/3 --json 2.json");
  EXPECT_EQ(run("cct merge 1.json 2.json 3.json").status, 2);
}

TEST_F(Cli, ARerunCommandGivesTheSameResultAlone) {
  write("my cases.jsonl", case_line("-it's $(a) *", "item") + case_line("-it's $(a) b", "item"));
  for (const char* words : {"--cases 'my cases.jsonl' --seed 7", "faulty.reads --dtypes float64",
                            "guessed::fragile", "sound.twice --checks echo --say 'a b' --seed 3"}) {
    const std::vector<Result> results = check(words, 1);
    const auto failed = std::ranges::find(results, Verdict::Violation, &Result::verdict);
    ASSERT_NE(failed, results.end()) << words;
    std::string command = failed->findings[0].rerun;
    command.insert(std::string_view("cct check").size(), " --json again.json");
    EXPECT_EQ(run(command).status, 1) << command;
    EXPECT_THAT(report("again.json").results, ElementsAre(*failed)) << command;
  }
}

TEST_F(Cli, ACheckGetsItsFlagsAndMayRefuseThem) {
  const auto results = check("sound.twice/first/float32 --checks echo --say hello --seed 5", 1);
  ASSERT_THAT(results, SizeIs(1));
  EXPECT_THAT(results[0].findings, ElementsAre(Field(&Finding::message, "hello 5")));
  const Outcome refused = run("cct check --load planted.so sound.twice --checks echo");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("there is nothing to say"));
}

TEST_F(Cli, AnEntrysExpectationsApplyAndGoStale) {
  EXPECT_THAT(check("sound.known", 0), Contains(HasVerdict(Verdict::ExpectedFailure)));
  EXPECT_THAT(check("faulty.mended", 1), Contains(HasVerdict(Verdict::UnexpectedPass)));
  EXPECT_THAT(check("sound.known/first", 0), Not(IsEmpty()));
}

TEST_F(Cli, WrittenExpectationsExcuseTheSameRunUntilItIsMended) {
  write("cases.jsonl", case_line("a", "item") + case_line("b", "abort") + case_line("c", "fine"));
  check("--cases cases.jsonl --write-expect known.jsonl", 1);
  EXPECT_THAT(check("--cases cases.jsonl --expect known.jsonl", 0),
              AllOf(Contains(Is("a", Verdict::ExpectedFailure)),
                    Contains(Is("b", Verdict::ExpectedFailure))));
  write("cases.jsonl", case_line("a", "fine") + case_line("b", "abort"));
  EXPECT_THAT(check("--cases cases.jsonl --expect known.jsonl", 1),
              Contains(Is("a", Verdict::UnexpectedPass)));
}

TEST_F(Cli, OneCauseIsPrintedOnceUnlessTheRunIsVerbose) {
  write("cases.jsonl", case_line("a", "item") + case_line("b", "item"));
  const auto blocks = [&](const std::string& flags) {
    check("--cases cases.jsonl --checks operator,backward" + flags, 1);
    const std::vector<std::string> lines = absl::StrSplit(last.out, '\n');
    return std::ranges::count_if(lines, [](auto& line) { return line.starts_with("FAIL "); });
  };
  EXPECT_EQ(blocks(""), 1);
  EXPECT_GE(blocks(" --verbose"), 4);
}

TEST_F(Cli, AProjectMayStartWithWhatIsWrong) {
  write_cases({"item"});
  EXPECT_THAT(check("--cases cases.jsonl --checks operator --fail-on wrong", 0),
              ElementsAre(Is("item", Verdict::ExpectedFailure)));
  EXPECT_THAT(last.out, HasSubstr("there are fragile findings"));
  write("wrong.jsonl",
        R"({"op": "guessed::fragile", "args": [{"tensor": {"dtype": "float32", "sizes": []}}]})");
  EXPECT_THAT(check("--cases cases.jsonl --cases wrong.jsonl --checks operator --fail-on wrong", 1),
              Contains(Field(&Result::verdict, Verdict::Crash)));
}

TEST_F(Cli, AnEntryThatThisLibTorchLacksIsCounted) {
  EXPECT_THAT(check("sound.future", 0),
              AllOf(SizeIs(10), Each(Is("sound.future", Verdict::NotApplicable))));
}

TEST_F(Cli, AnOutVariantTakesNoGradientCheck) {
  std::vector<Result> results = check("aten::sin --dtypes float32 --checks operator,backward", 0);
  std::erase_if(results, [](const Result& result) { return !result.name.ends_with("/out"); });
  EXPECT_THAT(results, AllOf(Not(IsEmpty()), Each(Field(&Result::check, "operator"))));
}

TEST_F(Cli, OperatorsWithNoEntryGetGuessedSamples) {
  const auto results = check("'guessed::*' --checks operator", 1);
  const auto has = [](const char* op, Verdict verdict) {
    return Contains(AllOf(Field(&Result::op, op), HasVerdict(verdict)));
  };
  EXPECT_THAT(
      results,
      AllOf(has("guessed::square", Verdict::Pass), has("guessed::fragile", Verdict::Violation),
            has("guessed::fragile", Verdict::Crash), has("guessed::picky", Verdict::Unchecked)));
  EXPECT_THAT(last.out,
              AllOf(HasSubstr("wrong code"), testing::ContainsRegex(R"("op": ?"guessed::picky")")));
  check("guessed::picky", 1);
}

TEST_F(Cli, ABadCaseIsReportedOnceAndTheRestRun) {
  write("cases.jsonl", case_line("a", "fine") + R"({"op": "aten::sin", "args": ["text"]})" +
                           "\n{oops\n" + case_line("b", "fine"));
  EXPECT_THAT(check("--cases cases.jsonl --checks operator,backward", 2),
              AllOf(SizeIs(4), Each(HasVerdict(Verdict::Pass))));
  EXPECT_THAT(report().input_errors, testing::UnorderedElementsAre(HasSubstr("cases.jsonl:2"),
                                                                   HasSubstr("cases.jsonl:3")));

  write("ops.txt", "aten::mul.Scalar");
  for (const std::string command : {"cct list", "cct coverage --against ops.txt"}) {
    const Outcome outcome = run(command + " --load planted.so --cases cases.jsonl");
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("cases.jsonl:2"), HasSubstr("cases.jsonl:3")));
  }
}

TEST_F(Cli, ManyCasesOfOneOperatorKeepTheirOrder) {
  std::vector<std::string> names(100);
  for (size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  write_cases(names);
  std::vector<std::string> seen;
  for (const Result& result : check("--cases cases.jsonl --checks operator --jobs 3", 0))
    seen.push_back(result.name);
  EXPECT_EQ(seen, names);
}

TEST_F(Cli, ReproducersAreCaseFilesThatFailTheSameWay) {
  write_cases({"item", "abort", "fine"});
  check("--cases cases.jsonl --checks operator --repro out/new", 1);
  EXPECT_THAT(check("$(printf -- '--cases %s ' out/new/*.jsonl) --checks operator", 1),
              ElementsAre(Is("abort", Verdict::Crash), Is("item", Verdict::Violation)));
}

TEST_F(Cli, TracesOnePermutation) {
  write_cases({"item"});
  check("--cases cases.jsonl --checks operator --permutation w --trace", 1);
  EXPECT_THAT(last.out, HasSubstr("aten::sum"));
  check("--cases cases.jsonl --checks operator --permutation p", 0);
}

TEST_F(Cli, AReportOnStandardOutputIsAloneThere) {
  const Outcome outcome = run("cct check --load planted.so faulty.reads --json - >report.json");
  EXPECT_THAT(report().results, Not(IsEmpty()));
  EXPECT_THAT(outcome.err, HasSubstr("FAIL"));
}

TEST_F(Cli, ListsSamplesAndTheChecksThatApply) {
  write("cases.jsonl",
        R"({"op": "aten::sin", "args": [{"tensor": {"dtype": "float32", "sizes": [2]}}]})");
  EXPECT_THAT(run("cct list --cases cases.jsonl --checks operator,backward").out,
              HasSubstr("checks:   operator\n"));
  const Outcome outcome =
      run("cct list --load planted.so sound.twice --checks operator,backward --verbose");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("samples:  first, second\n"),
                                 HasSubstr("checks:   operator, backward\n"),
                                 HasSubstr("sound.twice/second/float32\n")));
}

TEST_F(Cli, CoverageFailsUntilEveryFormulaRunsOrIsAllowedNotTo) {
  write("ops.txt", "aten::gather\naten::lgamma\n");
  const Outcome outcome = run("cct coverage gather --against ops.txt --json");
  EXPECT_EQ(outcome.status, 1);
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(json["covered"], nlohmann::json::array({"aten::gather"}));
  EXPECT_EQ(json["missing"], nlohmann::json::array({"aten::lgamma"}));
  EXPECT_THAT(json["composite_implicit"]["not_called"].get<std::vector<std::string>>(),
              AllOf(Contains("aten::einsum"), Not(Contains("aten::gather_backward"))));

  write("allowed.txt", "aten::lgamma  # Why not.\n");
  EXPECT_EQ(run("cct coverage gather --against ops.txt --allow-missing allowed.txt").status, 0);
  EXPECT_EQ(run("cct coverage gather --against ops.txt --allow-missing ops.txt").status, 1);
}

}  // namespace
}  // namespace cct
