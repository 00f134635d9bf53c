#pragma once

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <cct/check.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/custom_function.h>

#include "base/random.h"

namespace cct::test {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

inline Tensor values(at::IntArrayRef sizes, c10::ScalarType dtype = at::kFloat) {
  static Random random(1);
  return random.tensor(sizes, dtype, {.low = 0.5, .high = 2});
}

inline Tensor leaf(at::IntArrayRef sizes, c10::ScalarType dtype = at::kFloat) {
  return values(sizes, dtype).requires_grad_();
}

inline Options only(std::string check) { return {.checks = {std::move(check)}}; }

MATCHER(Passes, "passes") { return arg.verdict == Verdict::Pass; }

// The result is a violation, and each of its findings is of this rule.
MATCHER_P(Breaks, rule, std::string("breaks ") + rule) {
  return arg.verdict == Verdict::Violation &&
         std::ranges::all_of(arg.findings, [&](const Finding& f) { return f.rule == rule; });
}

// x * x, with `formula(grad, x)` as its backward.
using Formula = Tensor (*)(const Tensor& grad, const Tensor& x);
struct Square : torch::autograd::Function<Square> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, Formula formula) {
    ctx->save_for_backward({x});
    ctx->saved_data["formula"] = reinterpret_cast<int64_t>(formula);
    return x * x;
  }
  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto formula = reinterpret_cast<Formula>(ctx->saved_data["formula"].toInt());
    return {formula(grads[0], ctx->get_saved_variables()[0]), Tensor()};
  }
};

inline Result check_square(const Options& options, Formula formula, const Tensor& x = leaf({3})) {
  const auto square = [formula](const Tensor& input) { return Square::apply(input, formula); };
  return check(options, function_subject("square", square, {"x"}), x);
}

}  // namespace cct::test
