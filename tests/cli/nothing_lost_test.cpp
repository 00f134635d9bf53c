#include <absl/strings/str_cat.h>

#include <nlohmann/json.hpp>

#include "cli/cli_test.h"

namespace cct {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr int kTerminated = 143;

class NothingLost : public Cli {
 protected:
  NothingLost() {
    std::filesystem::create_symlink(CCT_FIXTURES "/libcli_unruly.so", path("unruly.so"));
    write("twice.jsonl", R"({"name": "a", "op": "unruly::twice", "args": [{"tensor": )"
                         R"({"dtype": "float32", "sizes": [2]}}]})");
  }

  static std::string line(const std::string& members) {
    return R"({"op": "planted::misbehave", )" + members + "}\n";
  }
};

TEST_F(NothingLost, AnUpdateKeepsWhatTheRunCouldNotJudge) {
  write("cases.jsonl", case_line("a", "item") + case_line("b", "item") + case_line("c", "fine"));
  const std::string kept =
      "# Ours.\n" +
      line(R"("check": "operator", "rule": "item", "case": "b", "reason": "Left out.")") +
      line(R"("check": "backward", "rule": "resize", "reason": "Another check.")") +
      line(
          R"("check": "operator", "rule": "resize", "until": "2.0", "reason": "Another LibTorch.")");
  for (const std::string flags : {"a c", "a c --expect known.jsonl"}) {
    write("known.jsonl", kept);
    check("--cases cases.jsonl --checks operator --write-expect known.jsonl " + flags, 1);
    EXPECT_THAT(read("known.jsonl"), StartsWith(kept));
    EXPECT_THAT(check("--cases cases.jsonl --checks operator --expect known.jsonl", 0),
                ElementsAre(Is("a", Verdict::ExpectedFailure), Is("b", Verdict::ExpectedFailure),
                            Is("c", Verdict::Pass)));
  }
}

TEST_F(NothingLost, AnUpdateDropsAMendedLineUnlessACrashOrAShardHidesIt) {
  const std::string known = line(R"("check": "operator", "rule": "item", "reason": "Mended.")");
  const std::string update = "--cases cases.jsonl --checks operator --write-expect known.jsonl";
  write("known.jsonl", known);
  write_cases({"fine"});
  check(update + " --shard 2/2", 0);
  EXPECT_EQ(read("known.jsonl"), known);
  write_cases({"fine", "abort"});
  check(update, 1);
  EXPECT_THAT(read("known.jsonl"), AllOf(StartsWith(known), HasSubstr("crash")));
  write("known.jsonl", "# Ours.\n" + known);
  write_cases({"fine"});
  check(update, 0);
  EXPECT_EQ(read("known.jsonl"), "# Ours.\n");
}

TEST_F(NothingLost, WhatIsDraftedIsAccepted) {
  for (const std::string words :
       {"'faulty.*_samples' --checks operator", "sound.twice --checks echo --say a",
        "faulty.crashes faulty.reads"}) {
    std::filesystem::remove(path("known.jsonl"));
    check(words + " --write-expect known.jsonl", 1);
    const std::string drafted = read("known.jsonl");
    check(words + " --expect known.jsonl --write-expect known.jsonl", 0);
    EXPECT_EQ(read("known.jsonl"), drafted);
  }
}

TEST_F(NothingLost, BadInputLeavesTheExpectationsAlone) {
  const std::string update = "cct check --load planted.so --cases cases.jsonl --write-expect ";
  write("cases.jsonl", case_line("a", "item") + "{oops\n");
  EXPECT_EQ(run(update + "new.jsonl").status, 2);
  EXPECT_FALSE(std::filesystem::exists(path("new.jsonl")));

  write_cases({"item"});
  for (const std::string& text : {std::string("Dear diary"), line(R"("rule": "item")")}) {
    write("known.jsonl", text);
    const Outcome outcome = run(update + "known.jsonl");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("known.jsonl:1: "));
    EXPECT_EQ(read("known.jsonl"), text);
  }
}

TEST_F(NothingLost, MergeUpdatesTheExpectationsOfItsShards) {
  const std::string kept =
      "// Ours.\n" + line(R"("check": "backward", "rule": "item", "reason": "Another check.")") +
      line(R"("check": "operator", "rule": "item", "case": "a", "reason": "Still there.")");
  write("known.jsonl",
        kept + line(R"("check": "operator", "rule": "item", "case": "b", "reason": "Mended.")"));
  write("cases.jsonl", case_line("a", "item") + case_line("b", "fine") + case_line("c", "item"));
  const std::string words = "--cases cases.jsonl --checks operator --expect known.jsonl";
  check(words, 1);
  EXPECT_EQ(run("cct merge report.json --write-expect known.jsonl").status, 1);
  EXPECT_THAT(read("known.jsonl"), AllOf(StartsWith(kept), Not(HasSubstr("Mended."))));
  check(words, 0);
}

TEST_F(NothingLost, UncheckedFailsUntilItIsAcceptedAndThenGoesStale) {
  const std::string words = "--load unruly.so sound.twice --checks doubtful ";
  EXPECT_THAT(check(words + "--write-expect known.jsonl", 1),
              Contains(Is("sound.twice", Verdict::Unchecked)));
  EXPECT_THAT(check(words + "--expect known.jsonl", 0),
              Contains(Is("sound.twice", Verdict::ExpectedFailure)));
  EXPECT_THAT(check(words + "--sure --expect known.jsonl --write-expect known.jsonl", 1),
              Contains(Is("sound.twice/first/float32", Verdict::UnexpectedPass)));
  EXPECT_THAT(read("known.jsonl"), Not(HasSubstr("unchecked")));
}

TEST_F(NothingLost, NoOutputReplacesAnInputOrAnotherOutput) {
  const std::string text = case_line("x", "item");
  std::filesystem::create_directory(path("rp"));
  write("rp/x.jsonl", text);
  run("ln -s rp/x.jsonl soft; ln rp/x.jsonl hard; ln -s rp folder; ln -s new dangling");
  for (const std::string words : {
           "check --cases rp/x.jsonl --json soft",
           "check --cases soft --junit hard",
           "check --cases hard --write-expect folder/../rp/./x.jsonl",
           "check --expect soft --html rp/x.jsonl",
           "check --load soft --sarif rp/x.jsonl",
           "check --load planted.so --cases soft --repro folder",
           "verify soft b.pt --shape 2 --json hard",
           "verify a.pt b.pt --inputs soft --github hard",
           "merge soft other.json --json rp/x.jsonl",
           "merge soft --write-expect rp/x.jsonl",
           "coverage --against soft --json hard",
           "coverage --against a.txt --allow-missing soft --json hard",
           "fuzz --replay soft --json hard",
           "check gather --json new --junit ./new",
           "check gather --json new --junit dangling",
           "check gather --json new --repro new",
           "check gather --json - --github /dev/stdout",
       }) {
    const Outcome outcome = run("cct " + words);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_THAT(outcome.err, HasSubstr("names the same file")) << words;
    EXPECT_EQ(read("rp/x.jsonl") + read("hard"), text + text) << words;
    EXPECT_FALSE(std::filesystem::exists(path("new"))) << words;
  }
}

TEST_F(NothingLost, AFileThatIsNamedDuringTheRunReplacesNoInput) {
  const std::string name = "faulty.reads-item-float32.operator.cpp";
  write(name, "// No expectations yet.\n");
  check("faulty.reads/item/float32 --checks operator --repro . --expect " + name, 2);
  EXPECT_EQ(read(name), "// No expectations yet.\n");
}

TEST_F(NothingLost, WhatALibraryPrintsStaysOutOfAReport) {
  for (const std::string flags :
       {"--json -", "--json=/dev/stdout", "--json /dev/fd/1 --in-process"}) {
    const Outcome outcome = run("cct check --load unruly.so --cases twice.jsonl " + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(nlohmann::json::accept(outcome.out)) << outcome.out;
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("a stream"), HasSubstr("stdio"), HasSubstr("descriptor")));
  }
  write("ops.txt", "aten::mul.Scalar");
  EXPECT_TRUE(nlohmann::json::accept(
      run("cct coverage --load unruly.so --cases twice.jsonl --against ops.txt --json").out));
}

TEST_F(NothingLost, SigtermAtAnyMomentLeavesAnIncompleteReport) {
  write("ops.txt", "aten::mul.Scalar");
  for (const auto& [moment, words] : std::vector<std::pair<std::string, std::string>>{
           {"loading", "check gather"},
           {"validating", "verify a.pt --shape 2 --checks doubtful"},
           {"calling", "check unruly::twice"},
           {"calling", "check --cases twice.jsonl --in-process"},
           {"calling", "coverage --cases twice.jsonl --against ops.txt"},
           {"calling", "fuzz --ops unruly::twice"},
           {"reproducing",
            "check unruly.reads --checks operator --repro rp --write-expect known.jsonl"},
       }) {
    const Outcome outcome =
        run(absl::StrCat("TERMINATE_WHILE=", moment, " cct ", words, " --load unruly.so --json -"));
    EXPECT_EQ(outcome.status, kTerminated) << words << outcome.err;
    EXPECT_EQ(nlohmann::json::parse(outcome.out)["complete"], false) << words;
  }
  EXPECT_FALSE(std::filesystem::exists(path("known.jsonl")));
}

TEST_F(NothingLost, SigtermLeavesAReportWhileAnInputKeepsTheRunWaiting) {
  for (const std::string words : {"check --cases pipe", "merge pipe"}) {
    // Opening the pipe waits for its reader.
    const Outcome outcome = run("rm -f pipe report.json; mkfifo pipe; cct " + words +
                                " --json report.json & exec 3>pipe; kill $!; wait $!");
    EXPECT_EQ(outcome.status, kTerminated) << words;
    EXPECT_FALSE(report().complete);
    EXPECT_THAT(report().results, IsEmpty());
  }
}

}  // namespace
}  // namespace cct
