#include "report/cpp_literals.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "report/reproducer.h"
#include "subject/checks.h"

namespace cct {
namespace {

using ::testing::HasSubstr;

TEST(CppLiterals, KeepTextAsText) {
  EXPECT_EQ(cpp_string("\"); f(\"\\\n1"), R"lit("\"); f(\"\\\0121")lit");
  EXPECT_EQ(cpp_string(std::string("a\0b", 3)), R"(std::string("a\000b", 3))");
  EXPECT_EQ(cpp_comment("a\nb\\ "), "a b\\.");
  EXPECT_EQ(cpp_identifier("aten::__and__/rows[2]"), "aten_and_rows_2");
  EXPECT_EQ(cpp_identifier("new"), "x_new");
  EXPECT_EQ(cpp_identifier("0.weight"), "x_0_weight");
}

TEST(CppLiterals, SpellTensorsAsAPersonWould) {
  EXPECT_EQ(*cpp_tensor(at::tensor({0.1F, 2.0F}).view({2, 1}).requires_grad_()),
            "at::tensor({0.1, 2.0}, at::kFloat).reshape({2, 1}).requires_grad_()");
  EXPECT_EQ(*cpp_tensor(at::arange(4).slice(0, 1, 4, 2)),
            "at::tensor(cct::Ints{0, 1, 2, 3}).as_strided({2}, {2}, 1)");
}

TEST(CppLiterals, RefuseWhatHasNoLiteral) {
  EXPECT_THAT(cpp_value(c10::Dict<std::string, int64_t>()).status().message(),
              HasSubstr("has no C++ literal"));
  EXPECT_FALSE(cpp_tensor(at::empty({2}, at::kMeta)).ok());
}

class NoCheck : public Check {
  std::string name() const override { return "none"; }
  Result run(const Subject&, const Sample&, const Options&) const override { return {}; }
};

TEST(Reproducer, SaysWhyAnUnregisteredLambdaHasNone) {
  const Case lambda{.name = "f/0", .subject = function_subject("f", [] { return at::ones({}); })};
  EXPECT_THAT(reproducer_source(lambda, NoCheck(), {}, {}).status().message(),
              HasSubstr("f/0: it is neither an operator nor a registry entry"));
}

}  // namespace
}  // namespace cct
