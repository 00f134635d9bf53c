// `cct check --device`, with no samples.

#include "run/guessing/guessing_test.h"

namespace cct {
namespace {

using testing::Contains;
using testing::Each;
using testing::Field;

class OnToy : public GuessingTest {
 protected:
  OnToy() : GuessingTest(CCT_TOY_ONLY) {}

  static std::string there(const std::string& words) {
    return words + " --load " + shell_quote(CCT_TOY_DEVICE) + " --device toy";
  }
};

TEST_F(OnToy, AnOperatorWithOnlyItsKernelIsCheckedThere) {
  EXPECT_THAT(check("toy_only::twice --search 0", 1),
              Each(Field(&Result::verdict, Verdict::Unchecked)));
  EXPECT_THAT(check(there("toy_only::twice"), 0), Contains(Field(&Result::verdict, Verdict::Pass)));
  EXPECT_THAT(failures_of(there("toy_only::ignores_strides")), Contains("layout layout_mismatch"));
}

TEST_F(OnToy, SoIsItsCaseFileUnderACompiler) {
  write("cases.jsonl",
        R"({"op": "toy_only::twice", "args": [{"tensor": {"dtype": "float32", "sizes": [3]}}]})");
  const std::string words = "--cases cases.jsonl --checks compiled,stages";
  EXPECT_THAT(check(words, 1), Each(Field(&Result::verdict, Verdict::Error)));
  EXPECT_THAT(check(there(words), 0), Each(Field(&Result::verdict, Verdict::Pass)));
}

TEST_F(OnToy, GuessesFindWhatTheyDoOnTheCpu) {
  for (const std::string op :
       {"faulty::no_gain", "faulty::up_to_rank_4", "faulty::fills_one_row"}) {
    const std::string words = op + " --load " + shell_quote(CCT_OPERATORS);
    EXPECT_EQ(failures_of(there(words)), failures_of(words)) << op;
  }
}

}  // namespace
}  // namespace cct
