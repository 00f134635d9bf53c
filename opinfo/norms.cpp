#include <cct/cct.h>

#include <utility>

#include "families/faults.h"
#include "families/matrices.h"
#include "families/reduction.h"

namespace cct::opinfo {
namespace {

constexpr const char* kKinkAtZero = "a norm has a kink at zero";

// For a norm whose second argument is its order. With a negative one, any zero makes it zero.
bool is_zero_norm(const Stack& args) {
  const at::Tensor zeros = args[0].toTensor().eq(0);
  const bool is_negative = args[1].isScalar() && args[1].toScalar().toDouble() < 0;
  return zeros.numel() > 0 && (is_negative ? zeros.any() : zeros.all()).item<bool>();
}

// One order for each branch of the derivative of a vector norm.
std::vector<std::pair<std::string, double>> orders() {
  return {{"order_2", 2},     {"order_0", 0}, {"order_half", 0.5}, {"order_1", 1},
          {"order_1_5", 1.5}, {"order_3", 3}, {"order_inf", kInf}};
}

c10::ScalarType double_precision(const SampleBuilder& s) {
  return s.is_complex() ? at::kComplexDouble : at::kDouble;
}

ExpectedFailure overwritten_inverse(std::string samples) {
  return derivative_throws(
      std::move(samples),
      "_linalg_cond_helper calls masked_fill_ on the inverse, which autograd has saved");
}

void add_vector_norms(Registry& registry) {
  multi_dim_reduction(registry, "aten::linalg_vector_norm", kNonzero)
      .nonsmooth(kKinkAtZero, is_zero_norm)
      .samples([](SampleBuilder& s) {
        for (const auto& [name, order] : orders())
          s.add(name, s.tensor({2, 3}, kNonzero), order, 1);
        s.add("order_negative", s.tensor({3}, kNonzero), -1.5);
        s.add("order_minus_inf", s.tensor({3}, kNonzero), -kInf);
        s.add("zeros", s.values({2, 2}, {0, 0, 0, 1}), 1.5, 1).nonsmooth(kKinkAtZero);
        s.add("dtype", s.tensor({3}, kNonzero), kw("dtype", double_precision(s)));
      });
  full_reduction(registry, "aten::norm.Scalar", kNonzero)
      .nonsmooth(kKinkAtZero, is_zero_norm)
      .samples([](SampleBuilder& s) {
        for (const auto& [name, order] : orders()) s.add(name, s.tensor({3}, kNonzero), order);
        s.add("zeros", s.values({2}, {0, 0}));
      })
      .expect(norm_tangent_keeps_dims());
  multi_dim_reduction(registry, "aten::norm.ScalarOpt_dim", kNonzero, {kw("p", 3)})
      .nonsmooth(kKinkAtZero, is_zero_norm);
  registry.op("aten::norm.ScalarOpt_dtype")
      .real_only()
      .expect(norm_tangent_keeps_dims())
      .samples([](SampleBuilder& s) {
        s.add("matrix", s.tensor({2, 3}, kNonzero), none, kw("dtype", at::kDouble));
      });
  registry.op("aten::norm.ScalarOpt_dim_dtype").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}, kNonzero), 3, 1, true, kw("dtype", at::kDouble));
  });
  registry.op("aten::norm_except_dim")
      .expect(norm_tangent_keeps_dims("none"))
      .samples([](SampleBuilder& s) {
        s.add("first", s.tensor({2, 3}, kNonzero));
        s.add("middle", s.tensor({2, 2, 2}, kNonzero), 2, 1);
        s.add("last", s.tensor({2, 3}, kNonzero), 2, 1);
        s.add("none", s.tensor({2, 3}, kNonzero), 2, -1);
      });
  registry.op("aten::renorm")
      .samples([](SampleBuilder& s) {
        s.add("rows", s.tensor({3, 2}, kNonzero), 2, 0, /*maxnorm=*/1.5);
        s.add("order_1", s.tensor({2, 3}, kNonzero), 1, -1, 1.5);
        s.add("order_inf", s.tensor({3, 2}, kNonzero), kInf, 0, 1);
      })
      .expect({.rule = "gradient_mismatch",
               .reason =
                   "renorm_backward finds the largest modulus by equality with a norm that it "
                   "computed in double precision, and divides by the count of none",
               .checks = "gradcheck",
               .samples = "order_inf",
               .dtypes = "complex64"});
}

void add_matrix_norms(Registry& registry) {
  registry.op("aten::linalg_matrix_norm").samples([](SampleBuilder& s) {
    s.add("spectral", well_conditioned(s, {3, 2}), 2);
    s.add("smallest_singular_value", well_conditioned(s, {2, 2, 2}), -2, Ints{1, 2}, true);
    s.add("order_1", s.tensor({2, 3}, kNonzero), 1);
    s.add("order_minus_inf", s.tensor({2, 3}, kNonzero), -kInf, Ints{1, 0});
  });
  for (const char* name : {"aten::linalg_matrix_norm.str_ord", "aten::linalg_norm.ord_str"}) {
    registry.op(name).samples([](SampleBuilder& s) {
      s.add("frobenius", s.tensor({2, 3}, kNonzero), "fro");
      s.add("nuclear", well_conditioned(s, {2, 2, 2}), "nuc", Ints{1, 2}, true);
    });
  }
  registry.op("aten::linalg_norm")
      .nonsmooth(kKinkAtZero, is_zero_norm)
      .samples([](SampleBuilder& s) {
        s.add("flattened", s.tensor({2, 3}, kNonzero));
        s.add("vectors", s.tensor({2, 3}, kNonzero), 3, 1, true);
        s.add("spectral", well_conditioned(s, {2, 3}), 2);
      });
  registry.op("aten::frobenius_norm.dim").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}, kNonzero), Ints{0, 1});
    s.add("rows", s.tensor({2, 3}, kNonzero), 1, true);
  });
  registry.op("aten::nuclear_norm").samples([](SampleBuilder& s) {
    s.add("matrix", well_conditioned(s, {2, 3}));
  });
  registry.op("aten::nuclear_norm.dim").samples([](SampleBuilder& s) {
    s.add("batch", well_conditioned(s, {2, 2, 2}), Ints{1, 2}, true);
  });
  any_matrix(registry, "aten::linalg_cond", well_conditioned)
      .samples([](SampleBuilder& s) {
        s.add("order_minus_2", well_conditioned(s, {2, 2}), -2);
        s.add("order_1", well_conditioned(s, {2, 2}) + 0.5, 1);
      })
      .expect(overwritten_inverse("order_1"));
  registry.op("aten::linalg_cond.p_str")
      .expect(overwritten_inverse("frobenius"))
      .samples([](SampleBuilder& s) {
        s.add("frobenius", well_conditioned(s, {2, 2}), "fro");
        s.add("nuclear", well_conditioned(s, {2, 2, 2}), "nuc");
      });
}

}  // namespace

CCT_REGISTER(norms, registry) {
  add_vector_norms(registry);
  add_matrix_norms(registry);
}

}  // namespace cct::opinfo
