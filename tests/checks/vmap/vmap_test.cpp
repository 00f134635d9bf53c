#include <ATen/functorch/BatchedTensorImpl.h>

#include "checks/operators.h"

namespace cct::test {
namespace {

using testing::HasSubstr;

// Given the whole batch and its dim, returns a result whose batch is at dim 0.
using Rule = Tensor (*)(const Tensor& whole, int64_t dim);

Tensor running_sum(const Tensor& x) { return x.cumsum(0); }
Tensor right(const Tensor& whole, int64_t dim) { return whole.movedim(dim, 0).cumsum(1); }

void add_kernels(Planted& op, Rule rule) {
  op.cpu(running_sum).on(DispatchKey::FuncTorchBatched, [rule](const Tensor& x) {
    const c10::impl::ExcludeDispatchKeyGuard below(DispatchKey::FuncTorchBatched);
    const auto* batch = at::functorch::maybeGetBatchedImpl(x);
    return at::functorch::makeBatched(rule(batch->value(), batch->bdim()), 0, batch->level());
  });
}

Result with_rule(Rule rule) {
  Planted op("f(Tensor x) -> Tensor");
  add_kernels(op, rule);
  return op.check("vmap", values({2, 2}));
}

TEST(Vmap, ARuleMustEqualALoopAtEachPlaceOfTheBatch) {
  EXPECT_THAT(with_rule(right), Passes());
  const Result unmoved =
      with_rule([](const Tensor& whole, int64_t /*dim*/) { return whole.cumsum(1); });
  ASSERT_THAT(unmoved, Breaks("vmap_mismatch"));
  EXPECT_THAT(unmoved.findings[0].message, HasSubstr("x at dim 1"));
  EXPECT_THAT(unmoved.findings[0].fix, HasSubstr("movedim"));
  EXPECT_THAT(
      with_rule([](const Tensor& whole, int64_t dim) { return whole.movedim(dim, 0).cumsum(0); }),
      Breaks("vmap_mismatch"));
}

TEST(Vmap, TheEntriesOfABatchDiffer) {
  const Rule repeats_the_first = [](const Tensor& whole, int64_t dim) {
    return running_sum(whole.select(dim, 0)).expand({2, 2, 2});
  };
  EXPECT_THAT(with_rule(repeats_the_first), Breaks("vmap_mismatch"));
}

TEST(Vmap, ARuleMayDeclineButNotBreak) {
  const Rule declines = [](const Tensor& whole, int64_t dim) {
    TORCH_CHECK(dim == 0, "other batch dims are not supported");
    return right(whole, dim);
  };
  EXPECT_THAT(with_rule(declines), Passes());
  EXPECT_THAT(with_rule([](const Tensor& whole, int64_t dim) {
                return whole.cumsum(dim + 1).movedim(dim, 0);
              }).verdict,
              Verdict::Violation);
  EXPECT_THAT(with_rule([](const Tensor& whole, int64_t /*dim*/) { return whole.cumsum(3); }),
              Breaks("vmap_throws"));
}

TEST(Vmap, HavingNoRuleIsNoFault) {
  EXPECT_THAT(Planted("f(Tensor x) -> Tensor").cpu(running_sum).check("vmap", values({3})),
              DoesNotApply("no batching rule"));
}

TEST(Vmap, EachSlotIsBatchedAlone) {
  const auto rule = [](const Tensor& a, const Tensor& b) {
    return at::functorch::isBatchedTensor(a) ? a - b : b - a;
  };
  Planted op("minus(Tensor a, Tensor b) -> Tensor");
  op.cpu([](const Tensor& a, const Tensor& b) {
      return a - b;
    }).on(DispatchKey::FuncTorchBatched, rule);
  const Result result = op.check("vmap", values({3}), values({3}));
  ASSERT_THAT(result, Breaks("vmap_mismatch"));
  EXPECT_EQ(result.findings[0].at, "b");
}

TEST(Vmap, RunsOverTheBackward) {
  const Formula batch_aware = [](const Tensor& grad, const Tensor& x) {
    return grad * x * (at::functorch::isBatchedTensor(grad) ? 1 : 2);
  };
  const Result result = check_square(only("vmap"), batch_aware);
  ASSERT_THAT(result, Breaks("vmap_mismatch"));
  EXPECT_EQ(result.findings[0].phase, "backward");
  EXPECT_THAT(
      check_square(only("vmap"), [](const Tensor& grad, const Tensor& x) { return grad * x * 2; }),
      Passes());
}

TEST(Vmap, JudgesTheRulesOfOperatorsThatABackwardCalls) {
  Planted inner("sums(Tensor x) -> Tensor");
  add_kernels(inner, [](const Tensor& whole, int64_t /*dim*/) { return whole.cumsum(1); });
  const Formula on_saved = [](const Tensor& grad, const Tensor& x) {
    return grad * call("planted::sums", x);
  };
  EXPECT_THAT(check_square(only("vmap"), on_saved, leaf({2, 2})), Breaks("vmap_mismatch"));
}

TEST(Vmap, ACauseThatComplianceReportsIsShownOnce) {
  const Formula in_place = [](const Tensor& grad, const Tensor& x) { return (x * 2).mul_(grad); };
  EXPECT_THAT(check_square(only("vmap"), in_place), Breaks("inplace_into_plain"));
  EXPECT_EQ(check_square({.checks = {"backward", "vmap"}}, in_place).findings.size(), 1);
}

}  // namespace
}  // namespace cct::test
