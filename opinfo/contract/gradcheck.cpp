#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(gradcheck_faults, registry) {
  expect_of(registry,
            {.rule = "tangent_mismatch",
             .reason = "the forward formula adds the scalar itself to the tangent",
             .checks = "gradcheck"},
            {"_foreach_maximum.Scalar", "_foreach_maximum.ScalarList", "_foreach_minimum.Scalar",
             "_foreach_minimum.ScalarList"});
  expect_of(
      registry,
      {.rule = "tangent_mismatch",
       .reason =
           "the forward formula gives prod a tangent of zero, and does not say that it has none",
       .checks = "gradcheck",
       .samples = "prod*"},
      {"scatter_reduce.two"});
  expect_of(registry,
            {.rule = "tangent_mismatch",
             .reason = "the forward formula reads all of the tangent of A, where the operator "
                       "reads one triangle",
             .checks = "gradcheck",
             .until = "2.15"},
            {"triangular_solve"});
  expect_of(registry,
            {.rule = "tangent_mismatch",
             .reason = "the forward formulas reuse the backward ones, which drop the imaginary "
                       "part for a real input",
             .checks = "gradcheck"},
            {"pow.Scalar", "pow.Tensor_Scalar", "pow.Tensor_Tensor"});
  expect_of(registry,
            {.rule = "tangent_mismatch",
             .reason = "the forward formula of cholesky_inverse is wrong",
             .checks = "gradcheck"},
            {"linalg.cholesky_solvers_of_triangle"});
  expect_of(
      registry,
      {.rule = "gradient_subset",
       .reason =
           "the forward formula writes into the zero tensor that stands for a missing tangent",
       .checks = "gradcheck"},
      {"mse_loss_backward"});
}

}  // namespace cct::opinfo
