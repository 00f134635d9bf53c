#include "sample/expand.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "run/run_case.h"
#include "subject/checks.h"

namespace cct {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::ThrowsMessage;

std::vector<std::string> names(const std::vector<Case>& cases) {
  std::vector<std::string> all(cases.size());
  std::ranges::transform(cases, all.begin(), &Case::name);
  return all;
}

void products(SampleBuilder& s) {
  s.add("same", s.tensor({2, 3}), s.tensor({2, 3}));
  s.add("grows", s.tensor({3}), s.tensor({2, 3}));
}

TEST(Expand, DerivesVariationsAndVariants) {
  Registry registry;
  const auto all = names(expand(registry.op("aten::mul.Tensor").samples(products).info(), {}));
  EXPECT_THAT(
      all,
      IsSupersetOf({"aten::mul.Tensor/same/float32", "aten::mul.Tensor/same/float64/inplace",
                    "aten::mul.Tensor/grows/float32/out", "aten::mul.Tensor/same+strided/float32",
                    "aten::mul.Tensor/same+conj/complex64",
                    "aten::mul.Tensor/same+grad_other/float32"}));
  EXPECT_THAT(all, Not(Contains("aten::mul.Tensor/grows/float32/inplace")));
}

TEST(Expand, DependsOnTheSeedAndTheEntrysNameAlone) {
  const auto first_tensor = [](const char* op, uint64_t seed, bool after_another) {
    Registry registry;
    if (after_another) expand(registry.op("aten::div.Tensor").samples(products).info(), {});
    return expand(registry.op(op).samples(products).info(), {.seed = seed})[0]
        .sample.args[0]
        .toTensor();
  };
  const at::Tensor usual = first_tensor("aten::mul.Tensor", 1, false);
  EXPECT_TRUE(usual.equal(first_tensor("aten::mul.Tensor", 1, true)));
  EXPECT_FALSE(usual.equal(first_tensor("aten::mul.Tensor", 2, false)));
  EXPECT_FALSE(usual.equal(first_tensor("aten::add.Tensor", 1, false)));
}

TEST(RunCase, CountsARefusedDtypeUnlessTheEntryDeclaresIt) {
  const auto verdict = [](std::vector<c10::ScalarType> declared) {
    Registry registry;
    const Entry entry = registry.op("aten::floor").dtypes(std::move(declared));
    entry.samples([](SampleBuilder& s) { s.add("vector", s.tensor({2})); });
    const Case first = expand(entry.info(), {.dtypes = {at::kComplexFloat}})[0];
    return run_case(first, *find_checks({"operator"})->front(), {}).verdict;
  };
  EXPECT_EQ(verdict({}), Verdict::NotApplicable);
  EXPECT_EQ(verdict({at::kComplexFloat}), Verdict::Error);
}

TEST(MakeSample, FillsInDefaultsAndConvertsToTheSchemasTypes) {
  const Sample sample = make_sample(*operator_subject("torch.ops.aten.avg_pool2d.default"), "",
                                    {at::ones({1, 4, 4}), 2, kw("ceil_mode", true)});
  EXPECT_THAT(sample.args[1].toIntVector(), ElementsAre(2, 2));
  EXPECT_THAT(sample.args[3].toIntVector(), ElementsAre(0, 0));
  EXPECT_TRUE(sample.args[4].toBool());
}

TEST(Mistakes, AreRefusedWithTheirCause) {
  const SubjectPtr sum = operator_subject("aten::sum.dim_IntList");
  const at::Tensor x = at::ones({2});
  const auto says = [](const char* text) { return ThrowsMessage<c10::Error>(HasSubstr(text)); };
  EXPECT_THAT([] { operator_subject("aten::gahter"); }, says("Did you mean 'aten::gather'?"));
  EXPECT_THAT([] { operator_subject("aten::add.tensor"); }, says("'aten::add.Tensor'?"));
  EXPECT_THAT(([&] { make_sample(*sum, "", {x, 0, kw("keepdims", true)}); }), says("'keepdim'?"));
  EXPECT_THAT([&] { make_sample(*sum, "", {x}); }, says("'dim' is missing"));
  EXPECT_THAT(([&] { make_sample(*sum, "", {x, "rows"}); }), says("'dim' is str"));
  EXPECT_THAT([&] { check(Options{.checks = {"backwards"}}, "aten::sin", x); },
              says("'backward'?"));

  Registry registry;
  const Entry entry = registry.op("aten::sin");
  EXPECT_THAT([&] { registry.op("aten.sin"); }, says("already has an entry"));
  EXPECT_THAT([&] { entry.expect({.rule = "item"}); }, says("needs a rule and a reason"));
  EXPECT_THAT([&] { expand(entry.info(), {}); }, says("has no samples"));
}

TEST(SampleBuilder, StaysInsideTheDomain) {
  const SubjectPtr subject = operator_subject("aten::sin");
  SampleBuilder builder(*subject, at::kDouble, 3);
  const at::Tensor x = builder.constant({1000}, {.low = -1, .high = 3, .min_magnitude = 0.5});
  EXPECT_NEAR(x.min().item<double>(), -0.98, 0.02);
  EXPECT_NEAR(x.max().item<double>(), 2.98, 0.02);
  EXPECT_GE(x.abs().min().item<double>(), 0.5);
  EXPECT_EQ(std::get<0>(at::_unique(builder.distinct_indices({5}, 5))).numel(), 5);
}

}  // namespace
}  // namespace cct
