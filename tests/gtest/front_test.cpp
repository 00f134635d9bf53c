#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <cct/gtest.h>
#include <gtest/gtest-spi.h>

#include <algorithm>
#include <csignal>

#include "cli/shell.h"

namespace cct {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAreArray;

TEST(IsCompliant, PrintsTheFindings) {
  const at::Tensor x = at::ones({2}).requires_grad_();
  EXPECT_THAT(check([](const at::Tensor& t) { return t * t.sum(); }, x), IsCompliant());
  const Result faulty = check([](const at::Tensor& t) { return t * t.sum().item(); }, x);
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(faulty, IsCompliant()), "Fails when arg0 is wrapped");
}

TEST(IsCompliant, DoesNotPassWhatWasNotChecked) {
  const Result unchecked = check(Options{.checks = {"backward"}}, "aten::sin", at::arange(2));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(unchecked, IsCompliant()), "nothing was checked");
  EXPECT_THAT(Result{.verdict = Verdict::Inconclusive}, Not(IsCompliant()));
}

class Front : public ShellTest {
 protected:
  Outcome run(const std::string& flags, const std::string& variables = "") const {
    return shell(variables + " " + shell_quote(CCT_PROGRAM) + " --gtest_color=no " + flags);
  }

  // The rest of each line that starts so.
  static std::vector<std::string> after(std::string_view start, const Outcome& outcome) {
    std::vector<std::string> rests;
    for (const std::string_view line : absl::StrSplit(outcome.out, '\n')) {
      if (line.starts_with(start)) rests.emplace_back(line.substr(start.size()));
    }
    return rests;
  }

  static std::vector<std::string> tests_run(const Outcome& outcome) {
    return after("[ RUN      ] ", outcome);
  }
};

TEST_F(Front, HoldsAnEntryToItsReferenceOnOtherInputs) {
  const Outcome outcome = run("--gtest_filter='*/reference'");
  EXPECT_THAT(tests_run(outcome), ElementsAre("operators.own_capped_relu/reference"));
  EXPECT_THAT(after("FAIL own::capped_relu, sample ", outcome), Contains(HasSubstr("x=within_20")));
  EXPECT_EQ(run("--gtest_filter='*/reference' --cct_search=off").status, 0);
}

TEST_F(Front, HasATestForEachEntryAndCheck) {
  const Outcome outcome =
      run("--cct_checks=compliance --gtest_filter='*twice/*:*twice_2/operator'");
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_THAT(tests_run(outcome),
              ElementsAre("sound.sound_twice/operator", "sound.sound_twice/backward",
                          "sound.sound_twice/forward_ad", "sound.sound_twice/double_backward",
                          "sound.sound_twice_2/operator"));
}

TEST_F(Front, EachFaultFailsItsOwnTestAlone) {
  const Outcome outcome = run("--gtest_filter='Own.*:*.May*:*/operator-operators.*'");
  EXPECT_EQ(outcome.status, 1);
  for (const std::string& test : tests_run(outcome)) {
    EXPECT_EQ(outcome.out.find("[  FAILED  ] " + test) != std::string::npos,
              test.starts_with("faulty."))
        << test;
  }
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("signal 11"), HasSubstr("no samples today"),
                                 HasSubstr("[  SKIPPED ] sound.sound_future/operator"),
                                 HasSubstr("--gtest_filter=faulty.faulty_reads/operator")));
}

TEST_F(Front, AnUncheckedEntryFailsUntilThatIsExpectedAndThenGoesStale) {
  const std::string test = "--cct_checks=doubtful --gtest_filter='*twice/*' ";
  const Outcome unchecked = run(test);
  EXPECT_EQ(unchecked.status, 1);
  EXPECT_THAT(unchecked.out, HasSubstr("[  FAILED  ] sound.sound_twice/doubtful"));
  EXPECT_EQ(run(test + "--cct_sure").status, 0);

  write("known.jsonl",
        R"({"op": "sound.twice", "check": "doubtful", "rule": "unchecked", "reason": "Hard."})");
  EXPECT_EQ(run(test + "--cct_expect=known.jsonl").status, 0);
  const Outcome stale = run(test + "--cct_expect=known.jsonl --cct_sure");
  EXPECT_EQ(stale.status, 1);
  EXPECT_THAT(stale.out, HasSubstr("expects unchecked"));
}

TEST_F(Front, ARerunHasOnlyTheFlagsOfItsCheck) {
  const std::vector<std::string> reruns =
      after("  Rerun: ", run("--gtest_filter='*faulty_reads/operator' --cct_checks=operator,echo "
                             "--cct_say=a --cct_no-reuse"));
  ASSERT_THAT(reruns, Not(IsEmpty()));
  EXPECT_THAT(reruns[0], testing::EndsWith("/operator --cct_checks=operator --cct_no_reuse"));
  EXPECT_EQ(shell(reruns[0]).status, 1);
}

TEST_F(Front, AnEntrysFailureIsShrunkInANoteAndGetsReproducers) {
  const Outcome outcome = run("--gtest_filter='Own.*:*own_reads/operator' --cct_repro=out");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              ContainsRegex(R"(fails in the same way on own::reads/guess-\w+\+x=scalar\+shrunk)"));
  EXPECT_THAT(after("FAIL own::reads, sample ", outcome), Each(StartsWith("large")));
  EXPECT_THAT(read("out/own.reads-large-float32.operator.cpp"), HasSubstr("own::reads"));
  EXPECT_THAT(read("out/own.reads-large-float32.operator.py"), HasSubstr("# Load the operator"));
  EXPECT_THAT(read("out/own.reads-large-float32.jsonl"), HasSubstr("own::reads"));
}

TEST_F(Front, ASearchFindsAndShrinksWhatTheEntryMisses) {
  const std::string test = "--gtest_filter='*own_reads_vectors/operator' ";
  EXPECT_EQ(run(test).status, 0);
  const Outcome searched = run(test + "--cct_search --cct_corpus=corpus --cct_repro=out");
  EXPECT_EQ(searched.status, 1);
  EXPECT_THAT(after("FAIL own::reads_vectors, sample ", searched), Contains(HasSubstr("+shrunk")));
  EXPECT_THAT(after("Wrote ", searched), Contains(ContainsRegex("shrunk.*operator.cpp")));
  const std::vector<std::string> reruns = after("  Rerun: ", searched);
  ASSERT_THAT(reruns, Not(IsEmpty()));
  EXPECT_EQ(shell(reruns[0]).status, 1);

  write("corpus/typed.jsonl", "{\"op\": 1}\n");
  const Outcome unreadable = run("--gtest_filter='*twice/operator' --cct_corpus=corpus");
  EXPECT_EQ(unreadable.status, 1);
  EXPECT_THAT(unreadable.out, HasSubstr("typed.jsonl:1"));
}

TEST_F(Front, TakesTheFlagsOfTheCommandLine) {
  EXPECT_THAT(
      run("--gtest_filter='*faulty_reads/operator' --cct_max_permutations=1 --cct_trace").out,
      AllOf(HasSubstr("--cct_max_permutations=1"), HasSubstr("permutation w\n")));
}

TEST_F(Front, InProcessACrashIsTheProgramsOwn) {
  const Outcome outcome =
      run("--gtest_filter='*crashing_samples*' --cct_in_process", "ulimit -c 0;");
  EXPECT_THAT(outcome.status, testing::AnyOf(-1, 128 + SIGABRT));
}

TEST_F(Front, AFilterFailsOnlyIfNothingAtAllMatches) {
  const Outcome nothing = run("--gtest_filter='*twise*'");
  EXPECT_EQ(nothing.status, 2);
  EXPECT_THAT(nothing.err, HasSubstr("no test matches"));
  EXPECT_EQ(run("--gtest_filter='*twice*-sound.*'").status, 2);

  for (const Outcome& empty :
       {run("--cct_family=faulty", "GTEST_FILTER='*twice*'"),
        run("--gtest_filter='Own.Runs*'", "GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1")}) {
    EXPECT_EQ(empty.status, 0) << empty.err;
    EXPECT_THAT(tests_run(empty), IsEmpty());
  }
}

TEST_F(Front, FamiliesAndShardsEachCoverEveryTestOnce) {
  const std::string flags = "--cct_checks=operator --gtest_filter='-*crash*' ";
  const std::vector<std::string> all = tests_run(run(flags));
  ASSERT_THAT(
      all, AllOf(Contains("sound.MayShareAFamilysName"), Contains("faulty.faulty_reads/operator")));

  const auto append = [](std::vector<std::string>& tests, const Outcome& outcome) {
    std::ranges::copy(tests_run(outcome), std::back_inserter(tests));
  };
  std::vector<std::string> by_family;
  for (const std::string& family : after("family: ", run("--cct_list_families"))) {
    append(by_family, run(absl::StrCat(flags, "--cct_family=", family)));
  }
  EXPECT_THAT(by_family, UnorderedElementsAreArray(all));
  std::vector<std::string> by_shard;
  for (const std::string index : {"0", "1"}) {
    append(by_shard, run(flags, "GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=" + index));
  }
  EXPECT_THAT(by_shard, UnorderedElementsAreArray(all));
}

TEST_F(Front, RefusesBadFlags) {
  for (const auto& [flag, message] : std::vector<std::pair<std::string, std::string>>{
           {"--cct_sede=1", "Did you mean '--cct_seed'?"},
           {"--cct_compiler=fuser", "--cct_compiler has no effect"},
           {"--cct_checks=gradcheck --cct_strict", "--cct_strict has no effect"},
           {"--cct_in_process --cct_timeout=5", "--cct_timeout has no effect"},
           {"--cct_seed=x", "takes a whole number"},
           {"--cct_search=x", "--cct_search takes"},
           {"--cct_family=suond", "Did you mean 'sound'?"},
           {"--cct_checks=backwards", "Did you mean 'backward'?"},
       }) {
    const Outcome outcome = run(flag);
    EXPECT_EQ(outcome.status, 2) << flag;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace cct
