#include <cct/cct.h>

#include "families/faults.h"
#include "families/matrices.h"

namespace cct::opinfo {
namespace {

at::Tensor small_entries(SampleBuilder& s, at::IntArrayRef sizes) {
  return s.tensor(sizes, {.low = -0.7, .high = 0.7});
}

Entry determinant(Registry& registry, const std::string& name) {
  return square_matrix(registry, name, needs_pivoting)
      .samples([](SampleBuilder& s) {
        s.add("one_element", s.tensor({1, 1}, kNonzero));
        s.add("singular", singular(s));
        s.add("identity", s.values({2, 2}, {1, 0, 0, 1}));
      })
      .expect(wrong_gradient("singular",
                             "linalg_det_backward and linalg_det_jvp scale by the determinant, and "
                             "so give zero and not the adjugate"))
      .expect({.rule = "value_mismatch",
               .reason = "for a subclass, linalg_det_backward goes through an SVD, whose "
                         "derivative is NaN where singular values repeat",
               .checks = "double_backward",
               .samples = "identity",
               .at = "second-order gradient of *",
               .until = "2.14"})
      .expect(
          {.rule = "throws_when_wrapped",
           .reason =
               "for a subclass, linalg_det_jvp calls linalg_solve, which refuses a singular matrix",
           .checks = "forward_ad",
           .samples = "singular",
           .since = "2.15"});
}

void add_determinants(Registry& registry) {
  determinant(registry, "aten::linalg_det").expect(plain_out_temporary());
  determinant(registry, "aten::_linalg_det");
  determinant(registry, "aten::det");
  square_matrix(registry, "aten::linalg_slogdet", needs_pivoting).expect(plain_out_temporary());
  square_matrix(registry, "aten::_linalg_slogdet", needs_pivoting);
  square_matrix(registry, "aten::logdet", well_conditioned);

  alias(registry, "aten::slogdet", "aten::linalg_slogdet");
}

void add_ranks(Registry& registry) {
  const ExpectedFailure out_not_written{
      .rule = "value_mismatch",
      .reason = "for a subclass, matrix_rank_impl rebinds `result` and never writes it",
      .checks = "operator",
      .variants = "out",
      .at = "out,output"};
  const ExpectedFailure plain_result{
      .rule = "out_into_plain",
      .reason =
          "matrix_rank_impl avoids sum_out if the input is a subclass, but not if a tolerance is",
      .checks = "operator,forward_ad",
      .variants = "base",
      .at = "aten::sum.IntList_out"};
  const auto entry = [&](const std::string& overload) {
    return registry.op("aten::linalg_matrix_rank." + overload).expect(out_not_written);
  };
  const auto tolerance = [](SampleBuilder& s) { return s.real({}, kProbability).detach(); };

  any_matrix(registry, "aten::linalg_matrix_rank", well_conditioned, {/*tol=*/0.1})
      .expect(out_not_written);
  entry("atol_rtol_float").samples([](SampleBuilder& s) {
    s.add("singular", singular(s));
    s.add("hermitian", singular(s), kw("atol", 0.1), kw("hermitian", true));
  });
  entry("atol_rtol_tensor").expect(plain_result).samples([=](SampleBuilder& s) {
    s.add("singular", singular(s), kw("atol", tolerance(s)));
    s.add("hermitian", singular(s), kw("rtol", tolerance(s)), kw("hermitian", true));
  });
  entry("tol_tensor").expect(plain_result).samples([=](SampleBuilder& s) {
    s.add("singular", singular(s), tolerance(s));
  });
}

void add_matrix_powers(Registry& registry) {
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
  registry.op("aten::matrix_exp_backward")
      .samples(
          [](SampleBuilder& s) { s.add("square", small_entries(s, {2, 2}), s.tensor({2, 2})); })
      .expect({.rule = "inplace_into_plain",
               .reason = "backward_analytic_function_of_a_matrix copies its inputs into at::zeros",
               .at = "aten::copy_"});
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
  add_matrix_powers(registry);
}

}  // namespace cct::opinfo
