#include <ATen/ATen.h>
#include <cct/check.h>
#include <cct/compare.h>
#include <gtest/gtest.h>

namespace {

std::optional<std::string> within_one(const std::string& /*name*/, const at::Tensor& actual,
                                      const at::Tensor& expected) {
  if (actual.allclose(expected, /*rtol=*/0, /*atol=*/1)) return std::nullopt;
  return "is off by more than 1";
}

const bool kRegistered = cct::register_comparison("within_one", {.comparer = within_one});

TEST(ComparisonExample, AComparerOfYourOwn) {
  const at::Tensor half = at::full({2}, 2.5);  // Fused, it rounds to 3, and in eager to 2.
  cct::Options options{.checks = {"compiled", "stages"}, .settings = {{"compiler", "fused"}}};
  EXPECT_EQ(cct::check(options, "aten::round", half).verdict, cct::Verdict::Violation);

  options.settings["comparison"] = "within_one";
  EXPECT_EQ(cct::check(options, "aten::round", half).verdict, cct::Verdict::Pass);
}

}  // namespace
