#include <cct/cct.h>

#include "families/elementwise.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

constexpr Domain kInsideUnit{.low = -0.9, .high = 0.9};
constexpr Domain kAboveOne{.low = 1.2, .high = 3};
constexpr Domain kBelowHalfPi{.low = -1.2, .high = 1.2};

void add_trigonometry(Registry& registry) {
  unary(registry, "aten::sin");
  unary(registry, "aten::cos");
  unary(registry, "aten::tan", kBelowHalfPi);
  unary(registry, "aten::asin", kInsideUnit);
  unary(registry, "aten::acos", kInsideUnit);
  unary(registry, "aten::atan", kNonzero);
  unary(registry, "aten::sinh");
  unary(registry, "aten::cosh");
  unary(registry, "aten::tanh", kBelowHalfPi);
  unary(registry, "aten::asinh", kNonzero);
  unary(registry, "aten::acosh", kAboveOne);
  unary(registry, "aten::atanh", kInsideUnit);
  unary(registry, "aten::sinc", {.low = -1, .high = 1, .min_magnitude = 0.2})
      .samples(at_points({0, 1}))
      .expect(wrong_gradient(
          "special_points",
          "sinc_backward hides 0/0 with where, so its own derivative is NaN at zero"));
  unary(registry, "aten::deg2rad").real_only();
  unary(registry, "aten::rad2deg").real_only();

  alias(registry, "aten::arcsin", "aten::asin");
  alias(registry, "aten::arccos", "aten::acos");
  alias(registry, "aten::arctan", "aten::atan");
  alias(registry, "aten::arcsinh", "aten::asinh");
  alias(registry, "aten::arccosh", "aten::acosh");
  alias(registry, "aten::arctanh", "aten::atanh");
  alias(registry, "aten::special_sinc", "aten::sinc");
}

void add_powers_and_logarithms(Registry& registry) {
  unary(registry, "aten::exp");
  unary(registry, "aten::exp2");
  unary(registry, "aten::expm1");
  unary(registry, "aten::log", kPositive);
  unary(registry, "aten::log2", kPositive);
  unary(registry, "aten::log10", kPositive);
  unary(registry, "aten::log1p", kPositive);
  unary(registry, "aten::sqrt", kPositive);
  unary(registry, "aten::rsqrt", kPositive);
  unary(registry, "aten::square");
  unary(registry, "aten::reciprocal", kNonzero);
  unary(registry, "aten::frexp.Tensor", kNonzero).real_only();

  alias(registry, "aten::special_exp2", "aten::exp2");
  alias(registry, "aten::special_expm1", "aten::expm1");
  alias(registry, "aten::special_log1p", "aten::log1p");
}

void add_signs(Registry& registry) {
  unary(registry, "aten::neg");
  unary(registry, "aten::positive");
  unary(registry, "aten::abs", kNonzero).samples(at_points({0, -1}, "a kink at zero"));
  unary(registry, "aten::sign", kNonzero).real_only().samples(at_points({0, -1}, "a jump at zero"));
  unary(registry, "aten::sgn", kNonzero).samples(at_points({0, -1}, "a jump at zero"));
  unary(registry, "aten::angle", kNonzero).samples(at_points({0, 1}, "a jump at zero"));
  unary(registry, "aten::conj_physical");
  unary(registry, "aten::_conj_physical");

  alias(registry, "aten::negative", "aten::neg");
  alias(registry, "aten::absolute", "aten::abs");
}

void add_rounding(Registry& registry) {
  unary(registry, "aten::ceil").real_only();
  unary(registry, "aten::floor").real_only();
  unary(registry, "aten::trunc").real_only();
  unary(registry, "aten::frac").real_only();
  unary(registry, "aten::round").real_only().samples(at_points({0.5, 1.5}, "a jump at each half"));
  unary(registry, "aten::round.decimals", kAnywhere, {kw("decimals", 1)}).real_only();
  unary(registry, "aten::nan_to_num").real_only().samples([](SampleBuilder& s) {
    const auto nonfinite = [&] { return s.values({4}, {kNan, kInf, -kInf, 1}); };
    s.add("nonfinite", nonfinite()).nonsmooth("the input is not finite");
    s.add("replacements", nonfinite(), 0.5, 2.0, -2.0).nonsmooth("the input is not finite");
  });

  alias(registry, "aten::fix", "aten::trunc");
  alias(registry, "aten::special_round", "aten::round.decimals");
}

}  // namespace

CCT_REGISTER(unary, registry) {
  add_trigonometry(registry);
  add_powers_and_logarithms(registry);
  add_signs(registry);
  add_rounding(registry);
}

}  // namespace cct::opinfo
