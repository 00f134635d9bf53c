#include "cli/cli_test.h"

namespace cct {
namespace {

using testing::HasSubstr;

TEST_F(Cli, HelpAndVersionSucceed) {
  for (const auto& [command, text] : std::vector<std::pair<std::string, std::string>>{
           {"cct --help", "coverage"},
           {"cct check --load planted.so --help", "--say TEXT"},
           {"cct --version", "LibTorch " + torch_version()},
       }) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << command;
    EXPECT_THAT(outcome.out, HasSubstr(text));
  }
}

TEST_F(Cli, WarnsOfALibraryThatWasLinkedToAnotherLibTorch) {
  EXPECT_THAT(run("cct list --load old.so aten::sin").err,
              HasSubstr("built against LibTorch 1.13"));
  EXPECT_EQ(run("cct list --load planted.so aten::sin").err, "");
}

TEST_F(Cli, BadUsageIsRefusedBeforeAnythingRuns) {
  write_cases({"fine"});
  const std::string cases = read("cases.jsonl");
  for (const auto& [words, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "Usage"},
           {"chek", "Did you mean 'check'?"},
           {"check --job 2", "Did you mean '--jobs'?"},
           {"check gathr", "Did you mean 'gather'?"},
           {"check gather aten::gathr", "Did you mean 'aten::gather'?"},
           {"check --load planted.so sound.twice/frist/float32", "'sound.twice/first/float32'?"},
           {"check --load planted.so --cases cases.jsonl fin", "Did you mean 'fine'?"},
           {"check --checks backwards", "Did you mean 'backward'?"},
           {"check --dtypes flaot32", "Did you mean 'float32'?"},
           {"check --jobs 0", "--jobs takes"},
           {"check --seed -1", "--seed takes"},
           {"check --seed 1 --seed 2", "more than once"},
           {"check --timeout nan", "--timeout takes"},
           {"check --shard 0/2", "--shard takes"},
           {"check --permutation 0110", "--permutation takes"},
           {"check --json --verbose", "--json"},
           {"check --json nowhere/report.json", "nowhere/report.json"},
           {"check --cases cases.jsonl --json ./cases.jsonl", "both name"},
           {"check --cases absent.jsonl", "absent.jsonl"},
           {"check --expect absent.jsonl", "absent.jsonl"},
           {"check --load absent.so", "no such file"},
           {"check --load cases.jsonl", "not a shared library"},
           {"check --load foreign.so", "another LibTorch or C++ ABI"},
           {"check --load clashing.so", "threw while loading"},
           {"list 'no such*'", "no entry or operator matches"},
           {"coverage", "needs --against"},
           {"merge", "needs REPORT"},
           {"merge cases.jsonl", "cases.jsonl"},
       }) {
    const Outcome outcome = run("cct " + words);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << words;
    EXPECT_EQ(outcome.out, "") << words;
  }
  EXPECT_EQ(read("cases.jsonl"), cases);
}

}  // namespace
}  // namespace cct
