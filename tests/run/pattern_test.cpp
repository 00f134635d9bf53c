#include "run/pattern.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cct {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> ops(const std::string& pattern) {
  std::vector<std::string> names{"aten::add.Tensor", "aten::add.Scalar", "aten::add_.Tensor",
                                 "aten::addmm",      "aten::sum",        "aten::sum.dim_IntList",
                                 "my::add",          "nn.Linear"};
  std::erase_if(names, [&](const std::string& op) { return !Pattern(pattern).matches_op(op); });
  return names;
}

std::vector<std::string> cases(const std::string& pattern) {
  std::vector<std::string> names{"a::f/rows/float32", "a::f/rows/float32/out", "a::f/rows/float64"};
  std::erase_if(names, [&](const std::string& name) {
    return !Pattern(pattern).matches_case("a::f", name, "rows");
  });
  return names;
}

TEST(Pattern, ANameTakesEveryOverloadAndNoLongerName) {
  EXPECT_THAT(ops("aten::add"), ElementsAre("aten::add.Tensor", "aten::add.Scalar"));
  EXPECT_THAT(ops("add"), ElementsAre("aten::add.Tensor", "aten::add.Scalar", "my::add"));
  EXPECT_THAT(ops("ad"), IsEmpty());
}

TEST(Pattern, AnOverloadHasSeveralSpellings) {
  for (const char* spelling :
       {"aten::add.Tensor", "add.Tensor", "aten.add.Tensor", "torch.ops.aten.add.Tensor"}) {
    EXPECT_THAT(ops(spelling), ElementsAre("aten::add.Tensor")) << spelling;
  }
  for (const char* spelling : {"aten::sum.default", "sum.default", "aten.sum.default"}) {
    EXPECT_THAT(ops(spelling), ElementsAre("aten::sum")) << spelling;
  }
}

TEST(Pattern, Globs) {
  EXPECT_THAT(ops("nn.*"), ElementsAre("nn.Linear"));
  EXPECT_THAT(ops("my::*"), ElementsAre("my::add"));
  EXPECT_THAT(ops("add??"), ElementsAre("aten::addmm"));
}

TEST(Pattern, ACaseNameTakesThatCaseAlone) {
  EXPECT_THAT(cases("a::f/rows/float32"), ElementsAre("a::f/rows/float32"));
  EXPECT_THAT(cases("f/*/float64"), ElementsAre("a::f/rows/float64"));
  EXPECT_THAT(cases("*/out"), ElementsAre("a::f/rows/float32/out"));
  EXPECT_THAT(cases("f/rows"), testing::SizeIs(3));
  EXPECT_THAT(cases("f/row"), IsEmpty());
}

}  // namespace
}  // namespace cct
