// `cct check --load`, with no samples and no other flags.

#include "run/guessing/guessing_test.h"

namespace cct {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Defaults : public GuessingTest {
 protected:
  Defaults() : GuessingTest(CCT_OPERATORS) {}
};

auto Passed(const std::string& op, const std::string& check) {
  return Contains(AllOf(Field(&Result::op, op), Field(&Result::check, check),
                        Field(&Result::verdict, Verdict::Pass)));
}

TEST_F(Defaults, PassSoundOperatorsAfterCheckingThem) {
  const std::vector<Result> results = check("'sound::*'", 0);
  EXPECT_THAT(results, Passed("sound::growth", "gradcheck"));
  EXPECT_THAT(results, Passed("sound::float_only", "gradcheck"));
  EXPECT_THAT(results, Passed("sound::no_derivative", "operator"));
  EXPECT_THAT(results, Passed("sound::segments", "operator"));
  EXPECT_THAT(results, Passed("sound::pick", "operator"));
  EXPECT_THAT(last.out, HasSubstr("sound::pick does not check a precondition: it reads outside"));
}

TEST_F(Defaults, KeepTheEvidenceOfUnwrittenMemory) {
  EXPECT_THAT(failures_of("faulty::fills_one_row"), Contains("schema unwritten_memory"));
}

TEST_F(Defaults, KeepTheEvidenceOfABrokenBackward) {
  for (const char* op : {"faulty::no_gain", "faulty::infinite", "faulty::first_order_only"}) {
    EXPECT_THAT(failures_of(op), ElementsAre("gradcheck gradient_mismatch")) << op;
  }
  EXPECT_THAT(failures_of("faulty::up_to_rank_4"), Contains("backward error"));
  EXPECT_THAT(failures_of("faulty::overwrites"),
              AllOf(Contains("backward inplace_into_plain"), Contains("double_backward error")));
  check("faulty::no_gain --checks compliance", 0);
  EXPECT_THAT(with_verdict(Verdict::Error, "faulty::writes").at(0).findings.at(0).fix,
              HasSubstr("Tensor(a!)"));
}

TEST_F(Defaults, ReportADeathWhileGuessingOnceWithItsInput) {
  const std::vector<Result> crashes = with_verdict(Verdict::Crash, "faulty::dies_at_rank_4");
  ASSERT_EQ(crashes.size(), 1);
  const Finding& finding = crashes[0].findings.at(0);
  EXPECT_THAT(finding.notes, Contains(Field(&Note::text, HasSubstr("x = float32[1, 1, 1, 1]"))));
  EXPECT_EQ(run(finding.rerun).status, 1) << finding.rerun;

  EXPECT_EQ(with_verdict(Verdict::Crash, "faulty::exits").size(), 1);
  EXPECT_THAT(failures_of("faulty::hangs_on_a_scalar --timeout 2 --checks operator"),
              ElementsAre("samples timeout"));
}

TEST_F(Defaults, ReportAWritePastATensorThatNoArgumentIsToBlameFor) {
  const Finding finding =
      with_verdict(Verdict::Crash, "faulty::rounds_up --checks operator").at(0).findings.at(0);
  EXPECT_THAT(finding.message, HasSubstr("writes outside the memory of its results"));
  EXPECT_EQ(run(finding.rerun).status, 1) << finding.rerun;
}

TEST_F(Defaults, AcceptADeathWhileGuessingThatIsExpected) {
  check("faulty::dies_at_rank_4 --write-expect known.jsonl", 1);
  check("faulty::dies_at_rank_4 --expect known.jsonl", 0);
}

TEST_F(Defaults, FailAnOperatorWithNoSampleUnlessThatIsExpected) {
  EXPECT_THAT(check("faulty::refuses", 1),
              Each(AllOf(Field(&Result::verdict, Verdict::Unchecked),
                         Field(&Result::reason, HasSubstr("needs other elements")))));
  write("known.jsonl", R"({"op": "faulty::refuses", "rule": "unchecked", "reason": "Picky."})");
  check("faulty::refuses --expect known.jsonl", 0);
}

TEST_F(Defaults, FailACheckThatConcludedNothing) {
  const std::string kink =
      R"({"op": "aten::relu", "args": [{"tensor": {"dtype": "float32", "requires_grad": true, )";
  write("cases.jsonl", kink + R"("values": [0, 0]}}]})");
  EXPECT_THAT(failures_of("--cases cases.jsonl"), ElementsAre("gradcheck unchecked"));
  write("more.jsonl", kink + R"("values": [1, -1]}}]})");
  check("--cases cases.jsonl --cases more.jsonl", 0);
}

TEST_F(Defaults, GiveEachFindingOnAGuessItsInputsAndACommandThatWorks) {
  const std::vector<Result> found = with_verdict(Verdict::Violation, "faulty::no_gain --seed 3");
  ASSERT_THAT(found, testing::Not(IsEmpty()));
  const Finding& finding = found.back().findings.at(0);
  EXPECT_THAT(finding.notes, Contains(Field(&Note::text, HasSubstr("gain = float32["))));
  EXPECT_THAT(run(finding.rerun).out, HasSubstr(finding.message));
}

TEST_F(Defaults, GuessInTheDtypesThatAreAskedFor) {
  const std::vector<Result> found =
      with_verdict(Verdict::Violation, "faulty::no_gain --dtypes float64");
  ASSERT_THAT(found, testing::Not(IsEmpty()));
  EXPECT_THAT(found[0].findings.at(0).notes, Contains(Field(&Note::text, HasSubstr("float64["))));
  EXPECT_THAT(check("sound::float_only --dtypes float64", 1),
              Each(Field(&Result::verdict, Verdict::Unchecked)));
}

TEST_F(Defaults, CheckTheLoadedOperatorsWhenThereIsNoPattern) {
  const std::vector<Result> results = check("--checks operator --search 0", 1);
  EXPECT_THAT(results, Passed("sound::growth", "operator"));
  EXPECT_THAT(results, Each(Field(&Result::op,
                                  testing::AnyOf(StartsWith("sound::"), StartsWith("faulty::")))));
}

TEST_F(Defaults, RunEveryCheckOfTheGroupAllWithNoDeviceNamed) {
  const std::vector<Result> results = check("sound::float_only --checks all", 0);
  EXPECT_THAT(results, Passed("sound::float_only", "compiled"));
  EXPECT_THAT(results, Contains(Field(&Result::reason, "no device is named")));
}

}  // namespace
}  // namespace cct
