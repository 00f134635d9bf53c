#include "base/text.h"

#include <gtest/gtest.h>

#include "base/dtypes.h"

namespace cct {
namespace {

TEST(Glob, HasOnlyStarAndQuestionMark) {
  EXPECT_TRUE(matches_glob("*gat?er*", "aten::gather/rows"));
  EXPECT_TRUE(matches_glob("a*b*c", "aXbXbXc"));
  EXPECT_TRUE(matches_glob("tensors[0]", "tensors[0]"));
  EXPECT_FALSE(matches_glob("a*b", "aXbX"));
  EXPECT_FALSE(matches_glob("a?", "a"));
  EXPECT_TRUE(matches_any("operator, back*", "backward"));
  EXPECT_TRUE(matches_any("CppNode<F<1, 2>>", "CppNode<F<1, 2>>"));
}

TEST(ShellQuote, MakesOneHarmlessWord) {
  EXPECT_EQ(shell_quote("aten::add.Tensor/a+b"), "aten::add.Tensor/a+b");
  EXPECT_EQ(shell_quote(""), "''");
  EXPECT_EQ(shell_quote("it's $(x) *"), R"('it'\''s $(x) *')");
}

TEST(Dtypes, RoundTripThroughTheirNames) {
  for (const std::string& name : dtype_names()) {
    const c10::ScalarType dtype = parse_dtype(name).value_or(c10::ScalarType::Undefined);
    EXPECT_EQ(parse_dtype("torch." + dtype_name(dtype)), dtype) << name;
  }
  EXPECT_EQ(parse_dtype("real"), std::nullopt);
}

TEST(Versions, CompareByNumberAndIncludeTheirBounds) {
  EXPECT_TRUE(torch_version_within("2.8", "2.100"));
  EXPECT_TRUE(torch_version_within(torch_version(), torch_version()));
  EXPECT_FALSE(torch_version_within("2.100", ""));
  EXPECT_FALSE(torch_version_within("", "2.7"));
}

}  // namespace
}  // namespace cct
