#include "cli/cli_test.h"

namespace cct {
namespace {

using testing::HasSubstr;

TEST_F(Cli, HelpAndVersionSucceed) {
  for (const auto& [command, text] : std::vector<std::pair<std::string, std::string>>{
           {"cct --help", "coverage"},
           {"cct check --load planted.so --help", "--say TEXT"},
           {"cct explain", "\nvmap\n  vmap_mismatch "},
           {"cct explain item", "\n- Faulty: `x / x.abs().max().item()`\n"},
           {"cct explain item",
            "A guard (docs/reference/checks.md#guarding-a-fast-path) satisfies"},
           {"cct explain echo --load planted.so", "It was told to say so."},
           {"cct --version", "LibTorch " + torch_version()},
       }) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << command;
    EXPECT_THAT(outcome.out, HasSubstr(text));
  }
}

TEST_F(Cli, RefusesALibraryOfAnotherLibTorchUnlessItKeepsToTheStableAbi) {
  const Outcome old = run("cct list --load old.so aten::sin");
  EXPECT_EQ(old.status, 2);
  EXPECT_THAT(old.err, HasSubstr("built against LibTorch 1.13"));
  std::filesystem::create_symlink(CCT_FIXTURES "/libcli_stable.so", path("stable.so"));
  const Outcome sound = run("cct list --load stable.so --load planted.so aten::sin");
  EXPECT_EQ(sound.status, 0);
  EXPECT_EQ(sound.err, "");
}

TEST_F(Cli, BadUsageIsRefusedBeforeAnythingRuns) {
  write_cases({"fine"});
  const std::string cases = read("cases.jsonl");
  for (const auto& [words, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "Usage"},
           {"chek", "Did you mean 'check'?"},
           {"explain violation", "is a verdict and not a rule"},
           {"explain gradcheck", "is a check and not a rule"},
           {"explain gradient-mismatch", "Did you mean 'gradient_mismatch'?"},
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
           {"check --cases cases.jsonl --json ./cases.jsonl", "--cases names the same file"},
           {"check gather --compiler fuser", "--compiler has no effect"},
           {"check gather --checks operator --gradcheck full", "It is for gradcheck"},
           {"check gather --checks gradcheck --strict", "--strict has no effect"},
           {"check gather --checks compiled --max-permutations 9", "--max-permutations has no"},
           {"check gather --checks compiled --permutation w", "--permutation has no effect"},
           {"check gather --checks stages --trace", "--trace has no effect"},
           {"check gather --checks gradcheck --confirm", "--confirm has no effect"},
           {"check gather --checks gradcheck --break", "--break has no effect"},
           {"check gather --no-wrap --strict", "--strict has no effect with --no-wrap"},
           {"check gather --in-process --timeout 5", "--timeout has no effect with --in-process"},
           {"check gather --break --memory 5", "--memory has no effect with --break"},
           {"check gather --trace --jobs 2", "--jobs has no effect with --trace"},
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

TEST_F(Cli, ARerunAndAReproducerHaveOnlyTheFlagsOfTheirCheck) {
  const std::vector<Result> results = check(
      "faulty.reads/item/float32 --checks operator,echo,gradcheck --say hello --no-reuse --strict "
      "--gradcheck-order 1 --repro .",
      1);
  ASSERT_THAT(results, testing::SizeIs(3));
  for (const Result& result : {results[0], results[1]}) {
    const std::string rerun = result.findings.at(0).rerun;
    EXPECT_THAT(rerun, HasSubstr("--strict"));
    EXPECT_EQ(run(rerun).status, 1) << rerun;
  }
  EXPECT_THAT(read("faulty.reads-item-float32.operator.cpp"),
              testing::AllOf(HasSubstr(R"(settings["no-reuse"])"), testing::Not(HasSubstr("hello")),
                             testing::Not(HasSubstr("gradcheck"))));
}

}  // namespace
}  // namespace cct
