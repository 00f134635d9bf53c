#include <ATen/ops/geqrf.h>
#include <ATen/ops/linalg_cholesky.h>
#include <ATen/ops/linalg_eig.h>
#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/linalg_lu_factor.h>
#include <ATen/ops/linalg_svd.h>
#include <cct/cct.h>

#include <utility>

#include "families/faults.h"
#include "families/matrices.h"

namespace cct::opinfo {
namespace {

// A Householder factorization, as its reflectors and their scales.
std::pair<at::Tensor, at::Tensor> reflectors(SampleBuilder& s, at::IntArrayRef sizes) {
  const auto [vectors, tau] = at::geqrf(needs_pivoting(s, sizes).detach());
  return {leaf(vectors), leaf(tau)};
}

void add_triangular(Registry& registry) {
  const auto cholesky = [&](const char* name) {
    return square_matrix(registry, name, positive_definite)
        .nonsmooth(kHermitianInput)
        .samples([](SampleBuilder& s) {
          s.add("upper", positive_definite(s, {2, 2}), kw("upper", true));
        });
  };
  cholesky("aten::linalg_cholesky").expect(plain_out_temporary());
  cholesky("aten::linalg_cholesky_ex");
  any_matrix(registry, "aten::linalg_lu", needs_pivoting);
  any_matrix(registry, "aten::linalg_lu_factor", needs_pivoting).expect(plain_out_temporary());
  any_matrix(registry, "aten::linalg_lu_factor_ex", needs_pivoting);
  any_matrix(registry, "aten::_lu_with_info", needs_pivoting);
  registry.op("aten::lu_unpack").samples([](SampleBuilder& s) {
    const auto add = [&](const char* name, at::IntArrayRef sizes) {
      const auto [lu, pivots] = at::linalg_lu_factor(needs_pivoting(s, sizes));
      return s.add(name, lu, pivots);
    };
    add("square", {3, 3});
    add("tall", {3, 2}).vary();
    add("wide", {2, 3}).vary();
  });
  square_matrix(registry, "aten::linalg_ldl_factor", positive_definite, {kw("hermitian", true)})
      .expect(plain_out_temporary());
  square_matrix(registry, "aten::linalg_ldl_factor_ex", positive_definite, {kw("hermitian", true)});
}

void add_orthogonal(Registry& registry) {
  any_matrix(registry, "aten::linalg_qr", well_conditioned).samples([](SampleBuilder& s) {
    s.add("complete", well_conditioned(s, {2, 3}), "complete");
  });
  any_matrix(registry, "aten::geqrf", well_conditioned).real_only();
  registry.op("aten::linalg_householder_product").samples([](SampleBuilder& s) {
    const auto add = [&](const char* name, at::IntArrayRef sizes, int64_t count) {
      const auto [vectors, tau] = reflectors(s, sizes);
      s.add(name, vectors, tau.narrow(-1, 0, count) * 0.25);
    };
    add("tall", {3, 2}, 2);
    add("batch", {2, 2, 2}, 2);
    add("fewer_reflectors", {3, 3}, 1);
    s.add("identity", s.tensor({2, 1}), s.values({1}, {0}));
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

// A complex eigenvector or singular vector has an arbitrary phase, and backward refuses a gradient
// that depends on it. These leave the vectors unused, and `add_invariants` covers them.
SampleBuilder::Added without_phases(SampleBuilder::Added sample, bool complex, Ints vectors) {
  if (!complex) return sample;
  return sample.unused_outputs(std::move(vectors)).nonsmooth("the vectors' phases are arbitrary");
}

void add_eigen(Registry& registry) {
  for (const char* name : {"aten::linalg_eigh", "aten::_linalg_eigh"}) {
    registry.op(name).nonsmooth(kHermitianInput).samples([](SampleBuilder& s) {
      without_phases(s.add("lower", positive_definite(s, {3, 3})), s.is_complex(), {1});
      without_phases(s.add("upper", positive_definite(s, {2, 2, 2}), "U"), s.is_complex(), {1});
    });
  }
  square_matrix(registry, "aten::linalg_eigvalsh", positive_definite, {"U"})
      .nonsmooth(kHermitianInput)
      .expect(plain_out_temporary());
  registry.op("aten::linalg_eig").samples([](SampleBuilder& s) {
    without_phases(s.add("square", well_conditioned(s, {3, 3})), true, {1});
    without_phases(s.add("batch", well_conditioned(s, {2, 2, 2})), true, {1});
  });
  square_matrix(registry, "aten::linalg_eigvals", well_conditioned).samples([](SampleBuilder& s) {
    if (!s.is_complex()) s.add("complex_pair", s.values({2, 2}, {1, -2, 1.5, 0.5}));
  });
}

// `thin` is the value of the second argument that asks for the thin decomposition.
Entry singular_vectors(Registry& registry, const std::string& name, bool thin) {
  const auto completes_a_basis = [thin](const Stack& args) {
    const at::Tensor& matrix = args[0].toTensor();
    const bool has_vectors = !args[2].isBool() || args[2].toBool();
    return has_vectors && args[1].toBool() != thin && matrix.size(-1) != matrix.size(-2);
  };
  const Entry entry = registry.op(name).nonsmooth(
      "the vectors that complete the basis get no gradient", completes_a_basis);
  return entry.samples([=](SampleBuilder& s) {
    const auto add = [&](const char* sample, at::IntArrayRef sizes, bool flag) {
      return without_phases(s.add(sample, well_conditioned(s, sizes), flag), s.is_complex(),
                            {0, 2});
    };
    add("tall", {3, 2}, thin);
    add("wide", {2, 3}, thin).vary();
    add("batch", {2, 2, 2}, thin);
    add("empty", {0, 2}, thin);
    add("full", {3, 2}, !thin);
  });
}

void add_singular(Registry& registry) {
  any_matrix(registry, "aten::linalg_svdvals", well_conditioned).expect(plain_out_temporary());
  singular_vectors(registry, "aten::linalg_svd", /*thin=*/false);
  singular_vectors(registry, "aten::_linalg_svd", /*thin=*/false);
  singular_vectors(registry, "aten::svd", /*thin=*/true)
      .samples([](SampleBuilder& s) {
        s.add("values_only", well_conditioned(s, {3, 2}), true, /*compute_uv=*/false);
      })
      .expect(plain_out_temporary());
}

at::Tensor hermitian_part(const at::Tensor& matrix) { return (matrix + matrix.mH()) / 2; }

at::Tensor cholesky_of_hermitian_part(const at::Tensor& a) {
  return at::linalg_cholesky(hermitian_part(a));
}

Tensors eigh_moduli(const at::Tensor& a) {
  const auto [values, vectors] = at::linalg_eigh(hermitian_part(a));
  return {values, vectors * vectors.conj()};
}

Tensors eig_moduli(const at::Tensor& a) {
  const auto [values, vectors] = at::linalg_eig(a);
  return {values, vectors * vectors.conj()};
}

Tensors svd_rotation(const at::Tensor& a) {
  const auto [u, values, vh] = at::linalg_svd(a, /*full_matrices=*/false);
  return {values, u.matmul(vh)};
}

// Functions of a factorization that are smooth in every direction and free of arbitrary phases, so
// that all of its formula runs, and gradcheck can judge it.
void add_invariants(Registry& registry) {
  const auto entry = [&](const std::string& name, auto function) {
    return registry.function("linalg." + name, function, {"A"}).samples([](SampleBuilder& s) {
      s.add("square", well_conditioned(s, {3, 3}));
    });
  };
  entry("cholesky_of_hermitian_part", cholesky_of_hermitian_part);
  entry("eig_moduli", eig_moduli);
  entry("eigh_moduli", eigh_moduli)
      .expect(
          {.rule = "throws_when_wrapped",
           .reason =
               "for a subclass, linalg_eig_backward scatters the real gradient of the eigenvalues "
               "into a complex matrix, and diagonal_scatter cannot differentiate that",
           .checks = "double_backward",
           .dtypes = "complex*",
           .node = "DiagonalScatterBackward0"});
  entry("svd_rotation", svd_rotation).samples([](SampleBuilder& s) {
    s.add("tall", well_conditioned(s, {3, 2}));
    s.add("wide", well_conditioned(s, {2, 3}));
  });
}

}  // namespace

CCT_REGISTER(linalg_factorizations, registry) {
  add_triangular(registry);
  add_orthogonal(registry);
  add_eigen(registry);
  add_singular(registry);
  add_invariants(registry);
}

}  // namespace cct::opinfo
