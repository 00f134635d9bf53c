#include <ATen/ops/geqrf.h>
#include <ATen/ops/linalg_lu_factor.h>
#include <cct/cct.h>

#include <utility>

#include "families/matrices.h"

namespace cct::opinfo {
namespace {

// A Householder factorization, as its reflectors and their scales.
std::pair<at::Tensor, at::Tensor> reflectors(SampleBuilder& s, at::IntArrayRef sizes) {
  const auto [vectors, tau] = at::geqrf(needs_pivoting(s, sizes).detach());
  return {leaf(vectors), leaf(tau)};
}

void add_triangular(Registry& registry) {
  for (const char* name : {"aten::linalg_cholesky", "aten::linalg_cholesky_ex"}) {
    square_matrix(registry, name, positive_definite)
        .nonsmooth(kHermitianInput)
        .samples([](SampleBuilder& s) {
          s.add("upper", positive_definite(s, {2, 2}), kw("upper", true));
        });
  }
  for (const char* name : {"aten::linalg_lu", "aten::linalg_lu_factor", "aten::linalg_lu_factor_ex",
                           "aten::_lu_with_info"}) {
    any_matrix(registry, name, needs_pivoting);
  }
  registry.op("aten::lu_unpack").samples([](SampleBuilder& s) {
    const auto add = [&](const char* name, at::IntArrayRef sizes) {
      const auto [lu, pivots] = at::linalg_lu_factor(needs_pivoting(s, sizes));
      return s.add(name, lu, pivots);
    };
    add("square", {3, 3});
    add("tall", {3, 2}).vary();
    add("wide", {2, 3}).vary();
  });
  for (const char* name : {"aten::linalg_ldl_factor", "aten::linalg_ldl_factor_ex"}) {
    square_matrix(registry, name, positive_definite, {kw("hermitian", true)});
  }
}

void add_orthogonal(Registry& registry) {
  any_matrix(registry, "aten::linalg_qr", well_conditioned).samples([](SampleBuilder& s) {
    s.add("complete", well_conditioned(s, {2, 3}), "complete");
  });
  any_matrix(registry, "aten::geqrf", well_conditioned);
  registry.op("aten::linalg_householder_product").samples([](SampleBuilder& s) {
    const auto add = [&](const char* name, at::IntArrayRef sizes, int64_t count) {
      const auto [vectors, tau] = reflectors(s, sizes);
      s.add(name, vectors, tau.narrow(-1, 0, count) * 0.25);
    };
    add("tall", {3, 2}, 2);
    add("batch", {2, 2, 2}, 2);
    add("fewer_reflectors", {3, 3}, 1);
  });
  alias(registry, "aten::orgqr", "aten::linalg_householder_product");
  registry.op("aten::ormqr").samples([](SampleBuilder& s) {
    const auto add = [&](const char* name, at::IntArrayRef other, bool left, bool transpose) {
      const auto [vectors, tau] = reflectors(s, {3, 2});
      s.add(name, vectors, tau * 0.25, s.tensor(other), left, transpose);
    };
    add("left", {3, 2}, true, false);
    add("left_transposed", {3, 2}, true, true);
    add("right", {2, 3}, false, false);
    add("right_transposed", {2, 3}, false, true);
  });
  square_matrix(registry, "aten::linalg_polar", well_conditioned)
      .since("2.13")
      .samples([](SampleBuilder& s) { s.add("tall", well_conditioned(s, {3, 2})); });
}

void add_eigen(Registry& registry) {
  const auto upper = [](SampleBuilder& s) { s.add("upper", positive_definite(s, {2, 2}), "U"); };
  for (const char* name : {"aten::linalg_eigh", "aten::_linalg_eigh", "aten::linalg_eigvalsh"}) {
    square_matrix(registry, name, positive_definite).nonsmooth(kHermitianInput).samples(upper);
  }
  square_matrix(registry, "aten::linalg_eig", well_conditioned);
  square_matrix(registry, "aten::linalg_eigvals", well_conditioned).samples([](SampleBuilder& s) {
    if (!s.is_complex()) s.add("complex_pair", s.values({2, 2}, {1, -2, 1.5, 0.5}));
  });
}

void add_singular(Registry& registry) {
  any_matrix(registry, "aten::linalg_svdvals", well_conditioned);
  any_matrix(registry, "aten::_linalg_svd", well_conditioned);
  any_matrix(registry, "aten::svd", well_conditioned);
  any_matrix(registry, "aten::linalg_svd", well_conditioned, {/*full_matrices=*/false})
      .samples([](SampleBuilder& s) {
        s.add("full", well_conditioned(s, {3, 2}), true)
            .nonsmooth("the vectors that complete the basis get no gradient");
      });
}

}  // namespace

CCT_REGISTER(linalg_factorizations, registry) {
  add_triangular(registry);
  add_orthogonal(registry);
  add_eigen(registry);
  add_singular(registry);
}

}  // namespace cct::opinfo
