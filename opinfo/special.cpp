#include <cct/cct.h>

#include "families/elementwise.h"

namespace cct::opinfo {
namespace {

constexpr const char* kNoDerivative = "LibTorch declares it non-differentiable";

void add_error_functions(Registry& registry) {
  unary(registry, "aten::erf").real_only();
  unary(registry, "aten::erfc").real_only();
  unary(registry, "aten::erfinv", {.low = -0.9, .high = 0.9}).real_only();
  unary(registry, "aten::special_erfcx", {.low = -1, .high = 2}).real_only();
  unary(registry, "aten::special_ndtr").real_only();
  unary(registry, "aten::special_ndtri", kProbability).real_only();
  unary(registry, "aten::special_log_ndtr").real_only();

  alias(registry, "aten::special_erf", "aten::erf");
  alias(registry, "aten::special_erfc", "aten::erfc");
  alias(registry, "aten::special_erfinv", "aten::erfinv");
}

void add_gamma_functions(Registry& registry) {
  constexpr Domain kAboveOne{.low = 1.5, .high = 4};

  unary(registry, "aten::lgamma", kPositive).real_only();
  unary(registry, "aten::digamma", kPositive).real_only();
  unary(registry, "aten::mvlgamma", kAboveOne, {/*p=*/3}).real_only();
  number_first(registry, "aten::polygamma", 2, kAboveOne).real_only().samples([](SampleBuilder& s) {
    s.add("digamma", 0, s.tensor({3}, kPositive));
    s.add("trigamma", 1, s.tensor({3}, kPositive));
  });
  unary(registry, "aten::polygamma_", kAboveOne, {/*n=*/2}).real_only();
  // These have a derivative in their second argument only.
  for (const char* name : {"aten::igamma", "aten::igammac", "aten::special_zeta"}) {
    registry.op(name).real_only().samples([=](SampleBuilder& s) {
      s.add("matrix", s.constant({2, 3}, kAboveOne), s.tensor({2, 3}, kAboveOne));
      s.add("broadcast", s.constant({2, 1}, kAboveOne), s.tensor({3}, kAboveOne));
      s.add("scalar", s.constant({}, kAboveOne), s.tensor({}, kAboveOne));
    });
  }
  number_first(registry, "aten::special_zeta.self_scalar", 2.5, kAboveOne).real_only();
  unary(registry, "aten::special_zeta.other_scalar", kAboveOne, {2.5}).real_only();

  alias(registry, "aten::special_gammaln", "aten::lgamma");
  alias(registry, "aten::special_digamma", "aten::digamma");
  alias(registry, "aten::special_psi", "aten::digamma");
  alias(registry, "aten::special_multigammaln", "aten::mvlgamma");
  alias(registry, "aten::special_polygamma", "aten::polygamma");
  alias(registry, "aten::special_gammainc", "aten::igamma");
  alias(registry, "aten::special_gammaincc", "aten::igammac");
}

void add_bessel_functions(Registry& registry) {
  unary(registry, "aten::i0").real_only();
  unary(registry, "aten::special_i0e", kNonzero).real_only();
  unary(registry, "aten::special_i1", kNonzero).real_only().samples(at_points({0, 1}));
  unary(registry, "aten::special_i1e", kNonzero)
      .real_only()
      .samples(at_points({0, 1}, "its scale, exp(-|x|), has a kink at zero"));
  for (const std::string name :
       {"airy_ai", "bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "modified_bessel_i0",
        "modified_bessel_i1", "modified_bessel_k0", "modified_bessel_k1",
        "scaled_modified_bessel_k0", "scaled_modified_bessel_k1", "spherical_bessel_j0"}) {
    unary(registry, "aten::special_" + name, kPositive).real_only().nonsmooth(kNoDerivative);
  }

  alias(registry, "aten::special_i0", "aten::i0");
}

void add_polynomials(Registry& registry) {
  for (const std::string name :
       {"chebyshev_polynomial_t", "chebyshev_polynomial_u", "chebyshev_polynomial_v",
        "chebyshev_polynomial_w", "shifted_chebyshev_polynomial_t",
        "shifted_chebyshev_polynomial_u", "shifted_chebyshev_polynomial_v",
        "shifted_chebyshev_polynomial_w", "hermite_polynomial_h", "hermite_polynomial_he",
        "laguerre_polynomial_l", "legendre_polynomial_p"}) {
    registry.op("aten::special_" + name)
        .real_only()
        .nonsmooth(kNoDerivative)
        .samples([](SampleBuilder& s) {
          s.add("degrees", s.tensor({3}, kProbability), integers({3}, {0, 1, 4}));
        });
  }
}

void add_information_functions(Registry& registry) {
  unary(registry, "aten::special_entr", kPositive).real_only();
  unary(registry, "aten::logit", kProbability).real_only().samples([](SampleBuilder& s) {
    s.add("clamped", s.values({3}, {0.05, 0.4, 0.95}), /*eps=*/0.2);
  });
  same_shape(registry, "aten::logit_backward", {kAnywhere, kProbability}).real_only();

  alias(registry, "aten::special_logit", "aten::logit");
}

}  // namespace

CCT_REGISTER(special, registry) {
  add_error_functions(registry);
  add_gamma_functions(registry);
  add_bessel_functions(registry);
  add_polynomials(registry);
  add_information_functions(registry);
}

}  // namespace cct::opinfo
