#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "base/text.h"
#include "fuzz/symptom.h"
#include "report/json.h"
#include "run/expectations/known_failures.h"

namespace cct {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

// Runs `cct fuzz` in a folder of the test's own.
class FuzzCommand : public ::testing::Test {
 protected:
  FuzzCommand() { std::filesystem::create_directories(folder_); }
  ~FuzzCommand() override { std::filesystem::remove_all(folder_); }

  int fuzz(std::string_view flags) {
    const std::string command =
        absl::StrCat("cd ", shell_quote(folder_.string()), " && ",
                     shell_quote((bin_ / "cct").string()), " fuzz ", flags, " >output 2>&1");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return WEXITSTATUS(status);
  }

  std::string library(const std::string& name) const {
    return shell_quote((bin_ / ("../lib/lib" + name + ".so")).string());
  }

  // The same, with the planted operators, in float32 and with a report.
  int fuzz_planted(std::string_view flags) {
    return fuzz(absl::StrCat("--load ", library("fuzz_planted"),
                             " --dtypes float32 --json report.json ", flags));
  }

  int replay_planted() {
    return fuzz(absl::StrCat("--load ", library("fuzz_planted"), " --json report.json --replay ",
                             shell_quote(saved(".json").at(0).string())));
  }

  std::string read(std::string_view name) const { return read_text_file(folder_ / name).value(); }
  std::string output() const { return read("output"); }
  std::vector<Result> results() const {
    return read_report(folder_ / "report.json").value().results;
  }

  Result first_failure() const {
    const std::vector<Result> all = results();
    const auto found = std::ranges::find_if(all, is_failure, &Result::verdict);
    return found == all.end() ? Result{} : *found;
  }

  std::vector<std::filesystem::path> saved(std::string_view extension) const {
    std::vector<std::filesystem::path> paths;
    for (const auto& file : std::filesystem::directory_iterator(folder_ / "fuzz-findings")) {
      if (file.path().extension() == extension) paths.push_back(file);
    }
    return paths;
  }

  void write(std::string_view name, std::string_view text) const {
    std::ofstream(folder_ / name) << text;
  }

 private:
  std::filesystem::path bin_ = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / absl::StrCat("cct-fuzz-", getpid());
};

// Over the whole registry, each new entry would reshuffle the programs and might find a real fault.
TEST_F(FuzzCommand, IsQuietOnSoundOperatorsAndCountsTheKnownFailures) {
  EXPECT_EQ(fuzz("--programs 150 --ops add.Tensor,mul.Tensor,sin,tanh,sum,cat,clone,conj,expand,"
                 "select.int,transpose.int,add_.Tensor,mul_.Tensor,sin_"),
            0)
      << output();
  EXPECT_THAT(output(), HasSubstr("CopySlices"));
  EXPECT_THAT(output(), AllOf(HasSubstr("150 programs"), HasSubstr("100.0% valid"),
                              HasSubstr("0 distinct findings")));
}

TEST_F(FuzzCommand, PutsEachTensorOnTheDeviceThatItsOperatorWants) {
  const auto expect_quiet = [&](const std::string& ops) {
    EXPECT_EQ(fuzz("--programs 20 --dtypes float32 --checks device --device toy --load " +
                   library("toy_device") + " --ops add.Tensor," + ops),
              0)
        << output();
    EXPECT_THAT(output(), HasSubstr("20 pass"));
  };
  expect_quiet("linspace.Tensor_Tensor");
  expect_quiet("tensor_split.tensor_indices_or_sections");
}

TEST_F(FuzzCommand, FindsAFaultOnceAndShrinksItAndReplaysIt) {
  EXPECT_EQ(fuzz_planted(
                "--programs 40 --ops 'planted::shift*,sin,mul.Tensor' --checks operator,backward"),
            1);
  EXPECT_THAT(output(), HasSubstr("1 distinct finding\n"));
  EXPECT_THAT(results(), SizeIs(80));
  EXPECT_THAT(first_failure().operators, ElementsAre("planted::shift"));
  EXPECT_THAT(saved(".dot"), SizeIs(1));

  EXPECT_EQ(replay_planted(), 1);
  ASSERT_THAT(results(), SizeIs(1));
  EXPECT_EQ(first_failure().findings.at(0).rule, "item");
}

TEST_F(FuzzCommand, FindsAFaultThatOnlyACompositionShows) {
  EXPECT_EQ(fuzz_planted("--programs 60 --ops planted::twice,sin --checks backward"), 0)
      << output();
  EXPECT_EQ(fuzz_planted("--programs 60 --ops planted::twice,sin,sum --checks backward"), 1);
  EXPECT_THAT(first_failure().operators, ElementsAre("planted::twice", HasSubstr("aten::sum")));
}

TEST_F(FuzzCommand, PassesTheMendedTwins) {
  EXPECT_EQ(fuzz_planted("--programs 60 --ops '*_mended,sin,sum' --checks operator,backward"), 0)
      << output();
}

TEST_F(FuzzCommand, GivesTheSameResultsForAnyJobsOrShard) {
  const std::string flags =
      "--seeds 5-24 --exclude planted::aborts,planted::hangs --checks operator ";
  fuzz_planted(flags + "--jobs 1");
  const std::vector<Result> alone = results();
  fuzz_planted(flags + "--jobs 3");
  EXPECT_EQ(results(), alone);

  fuzz_planted(flags + "--shard 2/2");
  const std::vector<Result> shard = results();
  ASSERT_THAT(shard, SizeIs(10));
  for (size_t i = 0; i < shard.size(); ++i) {
    const Result& same = alone.at(2 * i + 1);
    EXPECT_EQ(std::tie(shard[i].name, shard[i].verdict), std::tie(same.name, same.verdict));
    if (!is_failure(same.verdict)) EXPECT_EQ(shard[i].operators, same.operators);
  }
}

TEST_F(FuzzCommand, ShrinksACrashAndGoesOn) {
  EXPECT_EQ(fuzz_planted("--programs 4 --nodes 4 --ops planted::aborts,sin --checks operator"), 1);
  EXPECT_THAT(output(), AllOf(HasSubstr("4 programs"), HasSubstr("1 distinct finding\n")));
  EXPECT_EQ(first_failure().verdict, Verdict::Crash);
  EXPECT_THAT(first_failure().operators, ElementsAre("planted::aborts"));
  EXPECT_EQ(replay_planted(), 1);
  EXPECT_EQ(first_failure().verdict, Verdict::Crash);
}

TEST_F(FuzzCommand, ReportsAHang) {
  EXPECT_EQ(
      fuzz_planted("--nodes 1 --ops planted::hangs --checks operator --timeout 3 --stop-at-first"),
      1);
  EXPECT_EQ(first_failure().verdict, Verdict::Timeout);
  EXPECT_THAT(first_failure().operators, ElementsAre("planted::hangs"));
}

TEST_F(FuzzCommand, RunsAUsersCheckAndStopsAtItsFirstFinding) {
  EXPECT_EQ(fuzz_planted("--ops exp,sin --checks small_outputs --stop-at-first"), 1);
  EXPECT_EQ(results().back().verdict, Verdict::Violation);
  EXPECT_THAT(first_failure().operators, SizeIs(1));
  EXPECT_THAT(read_text_file(saved(".cpp").at(0)).value(),
              AllOf(HasSubstr(R"(options.checks = {"small_outputs"};)"),
                    HasSubstr("// A line from small_outputs.")));
}

TEST_F(FuzzCommand, FindsThatTheFuserRoundsHalvesDifferently) {
  EXPECT_EQ(fuzz_planted("--ops round,sin,neg --checks compiled --compiler fused --stop-at-first"),
            1);
  EXPECT_THAT(first_failure().operators, ElementsAre(HasSubstr("aten::round")));
  EXPECT_EQ(fuzz("--replay " + shell_quote(saved(".json").at(0).string())), 1)
      << "with the saved compiler";
}

// A program that passes now shows that its known failure can go.
TEST_F(FuzzCommand, StillFindsEachFaultOfLibTorchsThatTheManualLists) {
  if (!torch_version().starts_with("2.14.")) GTEST_SKIP() << "they were found in LibTorch 2.14";
  std::string flags = "--json report.json";
  size_t programs = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::absolute("findings"))) {
    absl::StrAppend(&flags, " --replay ", shell_quote(file.path().string()));
    ++programs;
  }
  EXPECT_EQ(fuzz(flags), 1) << output();
  EXPECT_THAT(results(), SizeIs(programs));
  const std::vector<Result> found = results();
  for (const Result& result : found) EXPECT_TRUE(is_failure(result.verdict)) << result;

  // A known failure goes by words in a message, which may be reworded.
  for (const ProgramFailure& failure : libtorch_program_failures("torchscript")) {
    if (failure.message == "*") continue;
    KnownFailures known;
    known.add(failure);
    const auto shows_it = [&](const Result& result) {
      return std::ranges::any_of(fuzz::failures_of(result), [&](const Finding& finding) {
        return known.find(result.check, finding, {result.operators}) != nullptr;
      });
    };
    EXPECT_TRUE(std::ranges::any_of(found, shows_it)) << failure.failure.reason;
  }
}

TEST_F(FuzzCommand, CountsWhatIsKnownOrIgnored) {
  const std::string flags = "--programs 10 --ops planted::shift,sin --checks operator ";
  EXPECT_EQ(fuzz_planted(flags + "--ignore 'planted::sh*t'"), 0) << output();
  EXPECT_THAT(output(), ContainsRegex("Ignored:\n +[0-9]+  planted::sh"));
  EXPECT_EQ(fuzz_planted(flags + "--ignore resize"), 1);

  write("known.jsonl",
        R"({"op": "planted::shift", "rule": "item", "reason": "It reads its sum."})");
  EXPECT_EQ(fuzz_planted(flags + "--expect known.jsonl"), 0) << output();
  EXPECT_THAT(output(), ContainsRegex("Known failures:\n +[0-9]+  It reads its sum"));
}

TEST_F(FuzzCommand, LibTorchsKnownFaultsExcuseNoneOfAUsersCode) {
  EXPECT_EQ(fuzz_planted(
                "--programs 20 --ops planted::buffered,sin,mul_.Tensor,exp_ --checks forward_ad"),
            1);
  const Result failure = first_failure();
  EXPECT_THAT(failure.operators, ElementsAre("planted::buffered"));
  EXPECT_THAT(failure.findings.at(0).frames.at(0).function, HasSubstr("buffered"));
}

TEST_F(FuzzCommand, AnExpectationExcusesNoOtherOperatorOfTheUsers) {
  write("known.jsonl", R"({"op": "planted::shift", "rule": "item", "reason": "It reads."})");
  EXPECT_EQ(fuzz_planted("--programs 60 --ops planted::shift,planted::peak --checks operator "
                         "--expect known.jsonl"),
            1);
  EXPECT_THAT(first_failure().operators, ElementsAre("planted::peak"));
}

TEST_F(FuzzCommand, LibTorchsKnownFaultsStayKnownBesideAndWithinAUsersOperators) {
  const std::string sound =
      "--load " + library("fuzz_planted") + " --ops planted::shift_mended,planted::exponential,";
  EXPECT_EQ(fuzz(sound + "sin --programs 20 --checks forward_ad --dtypes float32"), 0) << output();
  EXPECT_THAT(output(), HasSubstr("forward AD copies the new tangent"));
  EXPECT_EQ(fuzz(sound +
                 "channel_shuffle,slice.Tensor --programs 1000 --checks backward --dtypes float32"),
            0)
      << output();
  EXPECT_THAT(output(), HasSubstr("a formula fails on an empty tensor"));
}

TEST_F(FuzzCommand, AFindingKeepsOnlyTheFlagsOfItsCheck) {
  fuzz_planted(
      "--stop-at-first --seed 2 --ops planted::shift,sin --checks operator,compiled --level run "
      "--no-reuse");
  const std::string rerun = first_failure().findings.at(0).rerun;
  EXPECT_EQ(fuzz(rerun.substr(std::string_view("cct fuzz").size())), 1) << output();
  for (const char* extension : {".json", ".cpp"}) {
    EXPECT_THAT(read_text_file(saved(extension).at(0)).value(),
                AllOf(HasSubstr("no-reuse"), ::testing::Not(HasSubstr("\"level\""))));
  }
}

TEST_F(FuzzCommand, ReplaysAFileThatHasSettingsOfOtherChecks) {
  EXPECT_EQ(fuzz("--replay " + shell_quote(std::filesystem::absolute("format1.json").string())), 0)
      << output();
  EXPECT_THAT(output(), HasSubstr("1 pass"));
}

TEST_F(FuzzCommand, SavesNoFindingOverAnInput) {
  const std::string name = "program_3_operator.json";
  write(name, "# No expectations yet.");
  EXPECT_EQ(
      fuzz_planted("--seeds 3 --ops planted::shift --checks operator --out . --expect " + name), 1);
  EXPECT_THAT(output(), HasSubstr("--expect names the same file"));
  EXPECT_EQ(read(name), "# No expectations yet.");
}

TEST_F(FuzzCommand, RefusesBadUsage) {
  write("broken.json", R"({"format": 1, "leaves": 3})");
  const std::map<std::string, std::string> refusals = {
      {"--nodes 9-3", "--nodes"},
      {"--ops aten::sinn", "Did you mean"},
      {"--weight sin", "PATTERN=FACTOR"},
      {"--ops sin --exclude sin", "leave none"},
      {"--seeds 1-2 --seed 3", "--seeds"},
      {"--out broken.json/findings", "--out"},
      {"--compiler fused", "--compiler has no effect"},
      {"--replay broken.json --nodes 3", "--nodes has no effect"},
      {"--replay broken.json --show-known", "--show-known has no effect"},
      {"--replay broken.json", "broken.json"}};
  for (const auto& [flags, message] : refusals) {
    EXPECT_EQ(fuzz(flags), 2) << flags;
    EXPECT_THAT(output(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace cct
