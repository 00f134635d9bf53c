#include <ATen/ops/linalg_ldl_factor.h>
#include <ATen/ops/linalg_lu_factor.h>
#include <cct/cct.h>

#include "families/faults.h"
#include "families/matrices.h"
#include "families/smoothness.h"

namespace cct::opinfo {
namespace {

constexpr const char* kTriangularInput =
    "it reads one triangle, and its derivative is defined for triangular perturbations only";

at::Tensor triangle(SampleBuilder& s, at::IntArrayRef sizes, bool upper) {
  const at::Tensor matrix = well_conditioned(s, sizes);
  return upper ? matrix.triu() : matrix.tril();
}

void systems(SampleBuilder& s) {
  s.add("matrix", needs_pivoting(s, {3, 3}), s.tensor({3, 2}));
  s.add("vector", needs_pivoting(s, {2, 2}), s.tensor({2}));
  s.add("right", needs_pivoting(s, {2, 2}), s.tensor({3, 2}), kw("left", false));
  s.add("broadcast", needs_pivoting(s, {2, 2, 2}), s.tensor({1, 2, 1}));
  s.add("batch_of_vectors", needs_pivoting(s, {3, 2, 2}), s.tensor({3, 2}));
}

void add_general(Registry& registry) {
  registry.op("aten::linalg_solve").samples(systems).expect(plain_out_temporary());
  registry.op("aten::linalg_solve_ex").samples(systems).expect(plain_out_temporary());
  registry.op("aten::_linalg_solve_ex").samples(systems);
  registry.op("aten::linalg_tensorsolve").samples([](SampleBuilder& s) {
    s.add("matrix", well_conditioned(s, {4, 4}).view({2, 2, 4}), s.tensor({2, 2}));
    s.add("moved_dims", well_conditioned(s, {2, 2}), s.tensor({2}), Ints{0});
  });
  registry.op("aten::linalg_lstsq").samples([](SampleBuilder& s) {
    const auto add = [&](const char* name, int64_t rows, int64_t columns, const char* driver) {
      s.add(name, well_conditioned(s, {rows, columns}), s.tensor({rows, 2}), kw("driver", driver));
    };
    add("tall", 3, 2, "gels");
    add("wide", 2, 3, "gelsd");
    add("square", 2, 2, "gelss");
    s.add("vector", well_conditioned(s, {3, 2}), s.tensor({3}), kw("driver", "gels"));
    s.add("broadcast", well_conditioned(s, {2, 3, 2}), s.tensor({1, 3, 1}), kw("driver", "gelsd"));
  });
}

Tensors solve_and_invert(const at::Tensor& b, const at::Tensor& a) {
  const at::Tensor real_diagonal = a + a.mH();
  return {b.cholesky_solve(real_diagonal.tril()),
          real_diagonal.triu().cholesky_inverse(/*upper=*/true)};
}

void add_triangular_solvers(Registry& registry) {
  registry.op("aten::linalg_solve_triangular").samples([](SampleBuilder& s) {
    s.add("upper", triangle(s, {3, 3}, true), s.tensor({3, 2}), kw("upper", true));
    s.add("lower_right", triangle(s, {2, 2}, false), s.tensor({3, 2}), kw("upper", false),
          kw("left", false));
    s.add("unit_broadcast", triangle(s, {2, 2, 2}, true), s.tensor({2, 1}), kw("upper", true),
          kw("unitriangular", true));
  });
  registry.op("aten::triangular_solve").samples([](SampleBuilder& s) {
    s.add("upper", s.tensor({3, 2}), triangle(s, {3, 3}, true));
    s.add("lower_transposed", s.tensor({2, 1}), triangle(s, {2, 2}, false), false, true);
    s.add("unit_broadcast", s.tensor({2, 1}), triangle(s, {2, 2, 2}, true), true, false, true);
  });
  registry.op("aten::cholesky_solve").nonsmooth(kTriangularInput).samples([](SampleBuilder& s) {
    s.add("lower", s.tensor({3, 2}), triangle(s, {3, 3}, false));
    s.add("upper_broadcast", s.tensor({2, 1}), triangle(s, {2, 2, 2}, true), true);
  });
  registry.op("aten::cholesky_inverse").nonsmooth(kTriangularInput).samples([](SampleBuilder& s) {
    s.add("lower", triangle(s, {3, 3}, false));
    s.add("upper_batch", triangle(s, {2, 2, 2}, true), true);
  });
  // With the triangle taken inside the function, gradcheck can judge both formulas.
  registry.function("linalg.cholesky_solvers_of_triangle", solve_and_invert, {"B", "A"})
      .samples(
          [](SampleBuilder& s) { s.add("square", s.tensor({2, 1}), well_conditioned(s, {2, 2})); });
}

void add_factored(Registry& registry) {
  registry.op("aten::linalg_lu_solve")
      .expect(tangent_conjugated_directly())
      .samples([](SampleBuilder& s) {
        const auto add = [&](const char* name, bool left, bool adjoint) {
          const auto [lu, pivots] = at::linalg_lu_factor(needs_pivoting(s, {2, 2}));
          s.add(name, lu, pivots, s.tensor({2, 2}), kw("left", left), kw("adjoint", adjoint));
        };
        add("left", true, false);
        add("left_adjoint", true, true);
        add("right", false, false);
        add("right_adjoint", false, true);
      });
  registry.op("aten::lu_solve").samples([](SampleBuilder& s) {
    const auto [lu, pivots] = at::linalg_lu_factor(needs_pivoting(s, {2, 2, 2}));
    s.add("broadcast", s.tensor({2, 1}), lu, pivots);
  });
  registry.op("aten::linalg_ldl_solve").samples([](SampleBuilder& s) {
    const auto [ld, pivots] = at::linalg_ldl_factor(positive_definite(s, {3, 3}).detach());
    s.add("matrix", ld, pivots, s.constant({3, 2}));
  });
}

void add_inverses(Registry& registry) {
  square_matrix(registry, "aten::linalg_inv", needs_pivoting).expect(plain_out_temporary());
  square_matrix(registry, "aten::linalg_inv_ex", needs_pivoting);
  alias(registry, "aten::inverse", "aten::linalg_inv");
  registry.op("aten::linalg_tensorinv").samples([](SampleBuilder& s) {
    s.add("matrix", well_conditioned(s, {4, 4}).view({2, 2, 4}));
  });

  any_matrix(registry, "aten::linalg_pinv.atol_rtol_tensor", well_conditioned)
      .samples([](SampleBuilder& s) {
        s.add("tolerances", singular(s), kw("atol", s.real({}, kProbability).detach()))
            .nonsmooth("the pseudoinverse jumps where the rank changes");
        s.add("hermitian", positive_definite(s, {2, 2}), kw("hermitian", true));
      })
      .nonsmooth(kHermitianInput, is_set(3));
  any_matrix(registry, "aten::linalg_pinv.atol_rtol_float", well_conditioned, {kw("atol", 0.01)})
      .nonsmooth(kHermitianInput, is_set(3));
  any_matrix(registry, "aten::linalg_pinv", well_conditioned, {/*rcond=*/0.01})
      .nonsmooth(kHermitianInput, is_set(2));
  any_matrix(registry, "aten::pinverse", well_conditioned);
  registry.op("aten::linalg_pinv.rcond_tensor")
      .nonsmooth(kHermitianInput, is_set(2))
      .samples([](SampleBuilder& s) {
        s.add("tall", well_conditioned(s, {3, 2}), s.real({}, {.low = 0.01, .high = 0.1}).detach());
      });
}

}  // namespace

CCT_REGISTER(linalg_solvers, registry) {
  add_general(registry);
  add_triangular_solvers(registry);
  add_factored(registry);
  add_inverses(registry);
}

}  // namespace cct::opinfo
