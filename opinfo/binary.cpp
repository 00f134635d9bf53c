#include <cct/cct.h>

#include "families/elementwise.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

void with_alpha(SampleBuilder& s) {
  s.add("alpha", s.tensor({3}), s.tensor({3}), kw("alpha", -1.5));
  if (s.is_complex())
    s.add("complex_alpha", s.tensor({3}), s.tensor({3}), kw("alpha", kComplexNumber));
}

void with_number(SampleBuilder& s) { s.add("number", s.tensor({3}), 1.5); }

void add_sums_and_products(Registry& registry) {
  for (const char* name : {"aten::add.Tensor", "aten::sub.Tensor", "aten::rsub.Tensor"}) {
    binary(registry, name).samples(with_alpha).samples(with_number);
  }
  for (const char* name : {"aten::add.Scalar", "aten::sub.Scalar", "aten::rsub.Scalar"}) {
    unary(registry, name, kAnywhere, {1.5, /*alpha=*/2});
  }
  binary(registry, "aten::mul.Tensor").samples(with_number);
  unary(registry, "aten::mul.Scalar", kAnywhere, {-1.5}).samples([](SampleBuilder& s) {
    s.add("complex_number", s.tensor({3}), kComplexNumber);
  });
  ExpectedFailure ldexp_fault = complex_gradient_for_real_input("promoted*");
  ldexp_fault.since = "2.9";  // In 2.8 it is a composite of operators whose formulas are sound.
  binary(registry, "aten::ldexp.Tensor").expect(ldexp_fault);

  alias(registry, "aten::subtract.Tensor", "aten::sub.Tensor");
  alias(registry, "aten::subtract.Scalar", "aten::sub.Scalar");
  alias(registry, "aten::multiply.Tensor", "aten::mul.Tensor");
  alias(registry, "aten::multiply.Scalar", "aten::mul.Scalar");
}

void add_quotients(Registry& registry) {
  binary(registry, "aten::div.Tensor", kAnywhere, kNonzero).samples(with_number);
  unary(registry, "aten::div.Scalar", kAnywhere, {1.5});
  binary(registry, "aten::div.Tensor_mode", kAnywhere, kNonzero, {kw("rounding_mode", none)})
      .samples([](SampleBuilder& s) {
        if (s.is_complex()) return;
        for (const char* mode : {"floor", "trunc"}) {
          s.add(mode, s.tensor({2, 3}), s.tensor({3}, kNonzero), kw("rounding_mode", mode));
        }
      });
  unary(registry, "aten::div.Scalar_mode", kAnywhere, {0.7, kw("rounding_mode", none)})
      .samples([](SampleBuilder& s) {
        if (s.is_complex()) return;
        for (const char* mode : {"floor", "trunc"}) {
          s.add(mode, s.tensor({3}), 0.7, kw("rounding_mode", mode));
        }
      });
  for (const std::string name : {"aten::fmod", "aten::remainder"}) {
    binary(registry, name + ".Tensor", kAnywhere, kNonzero).real_only();
    unary(registry, name + ".Scalar", kAnywhere, {0.7}).real_only();
  }
  number_first(registry, "aten::remainder.Scalar_Tensor", 2.5, kNonzero).real_only();
  binary(registry, "aten::floor_divide", kAnywhere, kNonzero).real_only();
  unary(registry, "aten::floor_divide.Scalar", kAnywhere, {0.7}).real_only();

  for (const std::string overload : {".Tensor", ".Scalar", ".Tensor_mode", ".Scalar_mode"}) {
    alias(registry, "aten::divide" + overload, "aten::div" + overload);
  }
  alias(registry, "aten::true_divide.Tensor", "aten::div.Tensor");
  alias(registry, "aten::true_divide.Scalar", "aten::div.Scalar");
}

void add_powers(Registry& registry) {
  binary(registry, "aten::pow.Tensor_Tensor", kPositive)

      .samples(at_pairs({0, 0, 2}, {0, 2, 0}, "a zero base is the edge of the domain"));
  unary(registry, "aten::pow.Tensor_Scalar", kPositive, {1.7}).samples([](SampleBuilder& s) {
    s.add("complex_number", s.tensor({3}, kPositive), kComplexNumber);
    s.add("zeroth", s.tensor({3}), 0);
    s.add("first", s.tensor({3}), 1);
    s.add("square", s.tensor({3}), 2);
    s.add("inverse_root", s.tensor({3}, kPositive), -0.5);
  });
  number_first(registry, "aten::pow.Scalar", 1.7)
      .samples([](SampleBuilder& s) {
        s.add("base_one", 1, s.tensor({3}));
        s.add("complex_number", kComplexNumber, s.tensor({3}));
        if (!s.is_complex()) s.add("base_zero", 0, s.tensor({3}, kPositive));
      })
      .expect(wrong_gradient(
          "base_zero",
          "pow_backward_exponent hides log(0) with where, so its own derivative is NaN"));
  binary(registry, "aten::float_power.Tensor_Tensor", kPositive);
  unary(registry, "aten::float_power.Tensor_Scalar", kPositive, {1.7});
  number_first(registry, "aten::float_power.Scalar", 1.7);
}

void add_logarithms(Registry& registry) {
  // The imaginary parts stay close, so that the sum of the exponentials is far from zero.
  constexpr Domain kSmall{.low = -1, .high = 1};
  binary(registry, "aten::logaddexp", kSmall, kSmall)
      .expect(complex_gradient_for_real_input("promoted*"));
  binary(registry, "aten::logaddexp2").real_only();

  constexpr const char* kZeroTimesInfinity = "zero times an infinite logarithm is defined as zero";
  binary(registry, "aten::xlogy.Tensor", kAnywhere, kPositive)
      .real_only()
      .samples(at_pairs({0, 0}, {0, 2}, kZeroTimesInfinity));
  unary(registry, "aten::xlogy.Scalar_Other", kAnywhere, {1.5})
      .real_only()
      .samples(at_points({0, 1}, kZeroTimesInfinity, {0}));
  number_first(registry, "aten::xlogy.Scalar_Self", 1.5, kPositive).real_only();
  binary(registry, "aten::special_xlog1py", kAnywhere, kPositive)
      .real_only()
      .samples(at_pairs({0, 0}, {-1, 2}, kZeroTimesInfinity));
  unary(registry, "aten::special_xlog1py.other_scalar", kAnywhere, {1.5})
      .real_only()
      .samples(at_points({0, 1}, kZeroTimesInfinity, {-1}));
  number_first(registry, "aten::special_xlog1py.self_scalar", 1.5, kPositive).real_only();

  alias(registry, "aten::special_xlogy", "aten::xlogy.Tensor");
  alias(registry, "aten::special_xlogy.other_scalar", "aten::xlogy.Scalar_Other");
  alias(registry, "aten::special_xlogy.self_scalar", "aten::xlogy.Scalar_Self");
}

void add_geometry(Registry& registry) {
  binary(registry, "aten::atan2", kNonzero, kNonzero)
      .real_only()
      .samples(at_pairs({0, 0}, {0, 1}, "the origin has no angle"));
  binary(registry, "aten::hypot", kNonzero, kNonzero).real_only();
  broadcasting(registry, "aten::complex", {kAnywhere, kAnywhere}).real_only();
  broadcasting(registry, "aten::polar", {kPositive, kAnywhere}).real_only();

  alias(registry, "aten::arctan2", "aten::atan2");
}

void add_selections(Registry& registry) {
  for (const char* name : {"aten::maximum", "aten::minimum", "aten::fmax", "aten::fmin"}) {
    binary(registry, name)
        .real_only()
        .samples(at_pairs({1, kNan, 2}, {1, 0, kNan}, "a tie, and NaNs"));
  }
  binary(registry, "aten::copysign.Tensor", kNonzero, kNonzero)
      .real_only()
      .samples(at_pairs({0, 1}, {-1, 0}, "a kink where either is zero"));
  unary(registry, "aten::copysign.Scalar", kNonzero, {-1}).real_only();
  broadcasting(registry, "aten::nextafter", {kAnywhere, kAnywhere}).real_only();
  broadcasting(registry, "aten::heaviside", {kNonzero, kAnywhere}).real_only();

  alias(registry, "aten::max.other", "aten::maximum");
  alias(registry, "aten::min.other", "aten::minimum");
}

}  // namespace

CCT_REGISTER(binary, registry) {
  add_sums_and_products(registry);
  add_quotients(registry);
  add_powers(registry);
  add_logarithms(registry);
  add_geometry(registry);
  add_selections(registry);
}

}  // namespace cct::opinfo
