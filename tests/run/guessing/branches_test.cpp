// Faults on branches that no ordinary sample takes, and the ways to steer the search for them.

#include <absl/strings/str_cat.h>

#include "run/guessing/guessing_test.h"

namespace cct {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

class Branches : public GuessingTest {
 protected:
  Branches() : GuessingTest(CCT_RARE) {
    write("real.jsonl", R"({"op": "locked::door", "args": [{"tensor": {"dtype": "float32", )"
                        R"("sizes": [300, 200], "requires_grad": true}}, "open sesame"]})");
  }

  std::string corpus_text() const { return run("cat corpus/*").out; }
};

TEST_F(Branches, EachRareFaultIsFoundAndEachTwinPasses) {
  std::set<std::string> ops;
  std::set<std::string> failing;
  for (const Result& result : check("'rare::*' 'mended::*' --checks operator,backward", 1)) {
    if (result.op.starts_with("rare::")) ops.insert(result.op);
    if (result.verdict != Verdict::Pass && result.verdict != Verdict::NotApplicable) {
      EXPECT_EQ(result.verdict, Verdict::Violation) << result;
      failing.insert(result.op);
    }
  }
  EXPECT_THAT(ops, SizeIs(10));
  EXPECT_EQ(failing, ops);
}

TEST_F(Branches, TheSamplesAreTheSameOnAnyNumberOfJobs) {
  const std::string words = "rare::peeks rare::coded --checks operator --seed 4 --jobs ";
  EXPECT_EQ(check(words + "1", 1), check(words + "3", 1));
}

TEST_F(Branches, AFailingSampleIsShrunkAndIsTheOneThatIsShown) {
  const Result last_failure =
      with_verdict(Verdict::Violation, "rare::long_rows --checks operator --repro .").back();
  EXPECT_THAT(last_failure.sample, testing::MatchesRegex(R"(guess\+x=1x20[0-4].\+shrunk)"));
  EXPECT_THAT(last.out, HasSubstr("sample " + last_failure.sample));
  EXPECT_EQ(run(last_failure.findings.at(0).rerun).status, 1);
  EXPECT_THAT(run("cat *shrunk*.jsonl").out, HasSubstr(last_failure.name));
}

TEST_F(Branches, AGuessThatIsMisspeltIsRefused) {
  check("rare::coded/guess+cod=101", 2);
  EXPECT_THAT(last.err, HasSubstr("no argument 'cod'"));
}

TEST_F(Branches, OneRealCallOpensUpAnOperatorThatNoGuessGetsInto) {
  EXPECT_THAT(failures_of("locked::door --checks operator"), ElementsAre("operator unchecked"));
  EXPECT_THAT(check("--cases real.jsonl --checks operator", 0), SizeIs(1));
  const Result failure =
      with_verdict(Verdict::Violation, "--cases real.jsonl --checks operator --search").at(0);
  EXPECT_THAT(run(failure.findings.at(0).rerun).out, HasSubstr("inplace_into_plain"));
}

TEST_F(Branches, AnEntrySeedsTheSearchOrIsIgnored) {
  const auto has_guess = Contains(Field(&Result::sample, HasSubstr("guess")));
  const auto has_entry = Contains(Field(&Result::entry, "aten::neg"));
  const std::string words = "aten::neg --checks operator";
  EXPECT_THAT(check(words, 0), AllOf(has_entry, Not(has_guess)));
  EXPECT_THAT(check(words + " --search 0.5", 0), AllOf(has_entry, has_guess));
  EXPECT_THAT(check(words + " --ignore-entries --search 0", 0), AllOf(Not(has_entry), has_guess));
}

TEST_F(Branches, ACorpusKeepsWhatWasFoundAndIsReplayedWithNoSearch) {
  const std::string words = "rare::coded --checks operator --corpus corpus";
  check(words, 1);
  const std::string first = corpus_text();
  EXPECT_THAT(first, HasSubstr("rare::coded/guess+code=101"));
  const std::vector<Result> replayed = with_verdict(Verdict::Violation, words + " --search 0");
  EXPECT_THAT(replayed, Contains(Field(&Result::sample, "guess+code=101")));
  EXPECT_EQ(run(replayed.at(0).findings.at(0).rerun).status, 1);
  EXPECT_EQ(corpus_text(), first);
  run("cp corpus/* corpus/from_another_branch.jsonl");
  EXPECT_EQ(with_verdict(Verdict::Violation, words + " --search 0"), replayed);
}

TEST_F(Branches, ACorpusMayHoldRealCallsAndItsMistakesAreNamed) {
  run("mkdir corpus && cp real.jsonl corpus/ && cp real.jsonl corpus/again.jsonl");
  EXPECT_THAT(failures_of("locked::door --checks operator --corpus corpus"),
              ElementsAre("operator inplace_into_plain"));
  EXPECT_EQ(read("corpus/real.jsonl"), read("real.jsonl"));
  write("corpus/broken.jsonl", "\n{oops");
  check("locked::door --checks operator --corpus corpus --search 0", 2);
  EXPECT_THAT(last.err, HasSubstr("broken.jsonl:2"));
  check("locked::door --corpus real.jsonl", 2);
  EXPECT_THAT(last.err, HasSubstr("as a corpus"));
}

TEST_F(Branches, AnExpectationOutlivesAChangeOfSeed) {
  check("rare::peeks --checks operator --write-expect known.jsonl", 1);
  check("rare::peeks --checks operator --expect known.jsonl --seed 9", 0);
}

TEST_F(Branches, AnExpectationOfNumberedGuessesStillHolds) {
  for (const char* scope :
       {R"("case": ["rare::coded/guess0", "rare::coded/guess96"])", R"("sample": "guess8")"}) {
    write("known.jsonl", absl::StrCat(R"({"op": "rare::coded", "check": "operator", )", scope,
                                      R"(, "rule": "inplace_into_plain", "reason": "Known."})"));
    check("rare::coded --checks operator --expect known.jsonl", 0);
  }
}

class Instrumented : public GuessingTest {
 protected:
  Instrumented() : GuessingTest(CCT_INSTRUMENTED) {}
};

TEST_F(Instrumented, ComparedConstantsLeadToAFaultAndTheRestIsListed) {
#ifdef CCT_SANITIZED
  GTEST_SKIP() << "the sanitizers' runtime is in the program, so its hooks come before cct's";
#endif
  const std::vector<Result> results = with_verdict(Verdict::Violation, "--checks operator");
  EXPECT_THAT(results, AllOf(Not(SizeIs(0)), Each(Field(&Result::sample, HasSubstr("key=40507")))));
#ifdef __clang__
  const std::string unreached = last.out.substr(last.out.find("reaches these lines:"));
  EXPECT_THAT(unreached.substr(0, unreached.find("\nFAIL")),
              AllOf(EndsWith("No sample comes here."), Not(HasSubstr("factor = 3"))));
#endif
}

}  // namespace
}  // namespace cct
