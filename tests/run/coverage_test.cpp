#include "run/coverage.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "run/formula_list.h"

namespace cct {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Coverage measure(Entry entry) {
  return measure_coverage({{.op = entry.info().name, .entry = &entry.info()}},
                          {.dtypes = {at::kFloat}}, {});
}

Coverage measure_function(const std::function<at::Tensor(const at::Tensor&)>& function) {
  Registry registry;
  return measure(registry.function("function", function).samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}));
  }));
}

TEST(Coverage, CountsAFormulaOnlyIfItRan) {
  const Coverage coverage = measure_function([](const at::Tensor& x) {
    const at::Tensor dropped = x.tan();
    return x.exp() + x.detach().erf();
  });
  EXPECT_TRUE(coverage.covers("aten::exp"));
  EXPECT_TRUE(coverage.called.contains("aten::tan"));
  EXPECT_FALSE(coverage.covers("aten::tan"));
  EXPECT_TRUE(coverage.called.contains("aten::erf"));
  EXPECT_FALSE(coverage.covers("aten::erf"));
}

TEST(Coverage, ReachesTheFormulasOfBackwardOperators) {
  EXPECT_TRUE(
      measure_function([](const at::Tensor& x) { return x.tanh(); }).covers("aten::tanh_backward"));
}

TEST(Coverage, CreditsTheOperatorThatACompositeCalls) {
  const Coverage coverage = measure_function([](const at::Tensor& x) { return x.narrow(1, 0, 2); });
  EXPECT_TRUE(coverage.called.contains("aten::narrow"));
  EXPECT_FALSE(coverage.covers("aten::narrow"));
  EXPECT_TRUE(coverage.covers("aten::slice.Tensor"));
  EXPECT_FALSE(coverage.covers("aten::as_strided"));
}

TEST(Coverage, KnowsWhichInPlaceFormsShareAFormula) {
  const Coverage coverage = measure_function([](const at::Tensor& x) {
    const at::Tensor dropped = x.sin() + at::elu(x);
    at::Tensor written = x.clone().sin_().clone();
    return at::elu_(written);
  });
  EXPECT_TRUE(coverage.covers("aten::sin"));
  EXPECT_TRUE(coverage.covers("aten::elu_"));
  EXPECT_FALSE(coverage.covers("aten::elu"));
}

TEST(Coverage, FollowsForeachOperatorsAndDerivedVariants) {
  Registry registry;
  const Coverage coverage =
      measure(registry.op("aten::_foreach_pow.List").samples([](SampleBuilder& s) {
        s.add("one", Tensors{s.tensor({2}, {.low = 1})}, Tensors{s.tensor({2})});
      }));
  EXPECT_TRUE(coverage.covers("aten::_foreach_pow.List"));
  EXPECT_TRUE(coverage.subjects.contains("aten::_foreach_pow_.List"));
}

TEST(Coverage, DoesNotCountAFormulaThatThrows) {
  const Coverage coverage =
      measure_function([](const at::Tensor& x) { return at::special_zeta(x.abs() + 2, 2); });
  EXPECT_TRUE(coverage.called.contains("aten::special_zeta.other_scalar"));
  EXPECT_FALSE(coverage.covers("aten::special_zeta.other_scalar"));
}

TEST(FormulaList, ReadsOneOperatorALine) {
  const FormulaList list = parse_formula_list(
      "ops.txt",
      "# formulas\r\naten::sin\r\n\r\nadd.Tensor  # binary\naten.sin.default\naten::coss\n");
  EXPECT_THAT(list.operators, ElementsAre("aten::add.Tensor", "aten::sin"));
  EXPECT_THAT(list.errors, ElementsAre(HasSubstr("ops.txt:6: ")));
}

TEST(FormulaList, TakesOnlyBackwardFormulasFromYaml) {
  const FormulaList list = parse_formula_list("derivatives.yaml", R"(
# - name: tan(Tensor self) -> Tensor
- name: atan2(Tensor self, Tensor other) -> Tensor
  self, other: both(grad, self, other)

- name: "sin(Tensor self) -> Tensor"
  self:
    grad * self.cos()

- name: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  self: non_differentiable
- name: cos(Tensor self) -> Tensor
  self: not_implemented("cos")
  result: auto_element_wise
- name: chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
  dispatch:
    Default:
      self: not_implemented("chunk")
    AutogradNestedTensor:
      self: nested(grads)
- name: cudnn_grid_sampler(Tensor self, Tensor grid) -> Tensor output
  self, grid: on_a_gpu(grad)
)");
  EXPECT_THAT(list.operators, ElementsAre("aten::atan2", "aten::sin"));
  EXPECT_THAT(list.unreachable, ElementsAre("aten::cudnn_grid_sampler"));
  EXPECT_THAT(list.errors, IsEmpty());
}

}  // namespace
}  // namespace cct
