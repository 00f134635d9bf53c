#include <cct/cct.h>

#include "families/matrices.h"

namespace cct::opinfo {
namespace {

at::Tensor small_entries(SampleBuilder& s, at::IntArrayRef sizes) {
  return s.tensor(sizes, {.low = -0.7, .high = 0.7});
}

void add_determinants(Registry& registry) {
  for (const char* name : {"aten::linalg_det", "aten::_linalg_det"}) {
    square_matrix(registry, name, needs_pivoting).samples([](SampleBuilder& s) {
      s.add("one_element", s.tensor({1, 1}, kNonzero));
      s.add("singular", singular(s));
    });
  }
  square_matrix(registry, "aten::linalg_slogdet", needs_pivoting);
  square_matrix(registry, "aten::_linalg_slogdet", needs_pivoting);
  square_matrix(registry, "aten::logdet", well_conditioned);

  alias(registry, "aten::det", "aten::linalg_det");
  alias(registry, "aten::slogdet", "aten::linalg_slogdet");
}

void add_ranks(Registry& registry) {
  const auto tolerance = [](SampleBuilder& s) { return s.real({}, kProbability).detach(); };
  any_matrix(registry, "aten::linalg_matrix_rank", well_conditioned, {/*tol=*/0.1});
  registry.op("aten::linalg_matrix_rank.atol_rtol_float").samples([](SampleBuilder& s) {
    s.add("singular", singular(s));
    s.add("hermitian", singular(s), kw("atol", 0.1), kw("hermitian", true));
  });
  registry.op("aten::linalg_matrix_rank.atol_rtol_tensor").samples([=](SampleBuilder& s) {
    s.add("singular", singular(s), kw("atol", tolerance(s)));
    s.add("hermitian", singular(s), kw("rtol", tolerance(s)), kw("hermitian", true));
  });
  registry.op("aten::linalg_matrix_rank.tol_tensor").samples([=](SampleBuilder& s) {
    s.add("singular", singular(s), tolerance(s));
  });
}

void add_powers(Registry& registry) {
  square_matrix(registry, "aten::linalg_matrix_power", small_entries, {5})
      .samples([](SampleBuilder& s) {
        s.add("zeroth", s.tensor({2, 2}), 0);
        s.add("first", s.tensor({2, 2}), 1);
        s.add("cube", s.tensor({2, 2}), 3);
        s.add("negative", well_conditioned(s, {2, 2}), -2);
      });
  square_matrix(registry, "aten::linalg_matrix_exp", small_entries).samples([](SampleBuilder& s) {
    s.add("one_element", s.tensor({1, 1}));
  });
  registry.op("aten::matrix_exp_backward").samples([](SampleBuilder& s) {
    s.add("square", small_entries(s, {2, 2}), s.tensor({2, 2}));
  });
  square_matrix(registry, "aten::linalg_matrix_sqrth", positive_definite)
      .since("2.14")
      .nonsmooth(kHermitianInput);

  alias(registry, "aten::matrix_power", "aten::linalg_matrix_power");
  alias(registry, "aten::matrix_exp", "aten::linalg_matrix_exp");
}

}  // namespace

CCT_REGISTER(linalg_functions, registry) {
  add_determinants(registry);
  add_ranks(registry);
  add_powers(registry);
}

}  // namespace cct::opinfo
