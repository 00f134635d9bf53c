#include "checks/operators.h"

namespace cct::test {
namespace {

// Its kernel adds one gate into another in place, which either may be plain.
Tensor cell(const Tensor& x, const Tensor& hidden, const Tensor& weight) {
  return at::rnn_tanh_cell(x, hidden, weight, at::eye(2, x.device()));
}

template <class Function>
Result check_cell(const Options& options, Function function) {
  return check(options, function, values({3, 2}), values({3, 2}), values({2, 2}));
}

TEST(WhoseFault, OneThatPyTorchsCallShowsAloneIsToldAndDoesNotFail) {
  const Result result = check_cell(only("operator"), cell);
  ASSERT_EQ(result.verdict, Verdict::ExpectedFailure) << result;
  EXPECT_THAT(result.findings[0].expected, testing::HasSubstr("aten::rnn_tanh_cell"));
  EXPECT_THAT(check_cell({.checks = {"operator"}, .fail_on_pytorch = true}, cell),
              Breaks("inplace_into_plain"));
}

TEST(WhoseFault, ItHidesNoneOfTheCallers) {
  Result result =
      check_cell(only("operator"), [](const Tensor& x, const Tensor& h, const Tensor& w) {
        return at::zeros({3, 2}, x.device()).add_(cell(x, h, w));
      });
  std::erase_if(result.findings, [](const Finding& finding) { return !finding.expected.empty(); });
  EXPECT_THAT(result, testing::AllOf(Breaks("inplace_into_plain"), PointsAt("at::zeros")));
}

}  // namespace
}  // namespace cct::test
