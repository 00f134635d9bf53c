// The example of docs/debugging.md: one backward formula, in its three drafts.
#include <ATen/ATen.h>
#include <cct/gtest.h>
#include <torch/csrc/autograd/custom_function.h>

namespace example {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

enum class Draft : uint8_t { InPlace, WrongSign, Final };

// exp(-x * x)
template <Draft Which>
struct Bell : torch::autograd::Function<Bell<Which>> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    ctx->save_for_backward({x});
    return (-x * x).exp();
  }

  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    const Tensor x = ctx->get_saved_variables()[0];
    const Tensor slope = 2 * x * (-x * x).exp();
    if (Which == Draft::InPlace) return {slope.mul_(grads[0])};
    if (Which == Draft::WrongSign) return {slope * grads[0]};
    return {-slope * grads[0]};
  }
};

template <Draft Which>
cct::Result check_bell(const cct::Options& options) {
  const auto bell = [](const Tensor& x) { return Bell<Which>::apply(x); };
  return cct::check(options, cct::function_subject("bell", bell, {"x"}),
                    at::linspace(-1, 2, 3).requires_grad_());
}

TEST(Bell, FirstDraftWritesIntoAPlainTensor) {
  const cct::Result result = check_bell<Draft::InPlace>(
      {.checks = {"backward"}, .permutation = "pw", .confirm = true, .trace = &std::cout});
  std::cout << result << '\n';
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].rule, "inplace_into_plain");
  EXPECT_THAT(result.findings[0].frames.at(0).source, testing::HasSubstr("slope.mul_"));
  EXPECT_THAT(check_bell<Draft::InPlace>({}), testing::Not(cct::IsCompliant()));
}

TEST(Bell, SecondDraftIsCompliantAndWrong) {
  EXPECT_THAT(check_bell<Draft::WrongSign>({.checks = {"compliance"}}), cct::IsCompliant());
  const cct::Result result = check_bell<Draft::WrongSign>({});
  std::cout << result << '\n';
  EXPECT_EQ(result.findings.at(0).fix, "the sign is wrong.");
}

TEST(Bell, FinalDraftPasses) { EXPECT_THAT(check_bell<Draft::Final>({}), cct::IsCompliant()); }

}  // namespace
}  // namespace example
