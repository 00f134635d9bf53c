#include "exec/execution.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "exec/derivatives.h"
#include "exec/device.h"

namespace cct {
namespace {

using testing::ElementsAre;

at::Tensor variable(const Doubles& values) {
  return at::tensor(values, at::kFloat).requires_grad_();
}

at::Tensor first_output(Execution& execution) {
  execution.rewind();
  return execution.call(execution.fresh_inputs()).tensors.front();
}

TEST(Execution, GivesEachRunInputsOfItsOwn) {
  const SubjectPtr subject = function_subject("bump", [](at::Tensor x) { return x.add_(1); });
  const Sample sample{.args = {variable({1, 2})}};
  Execution execution(*subject, sample, {});
  for (int run = 0; run < 2; ++run) EXPECT_EQ(first_output(execution)[0].item<float>(), 2);
  EXPECT_EQ(sample.args[0].toTensor()[0].item<float>(), 1);
}

TEST(Execution, DrawsByItsSeedAndLeavesTheGeneratorAlone) {
  const SubjectPtr subject = operator_subject("aten::rand_like");
  const Sample sample = make_sample(*subject, "", {at::zeros({8})});
  const auto drawn = [&](uint64_t seed, uint64_t draw) {
    Execution execution(*subject, sample, {.seed = seed, .draw = draw});
    const at::Tensor first = first_output(execution);
    EXPECT_TRUE(execution.drew_random_numbers());
    EXPECT_TRUE(first.equal(first_output(execution)));
    return first;
  };
  at::manual_seed(5);
  const at::Tensor next = at::rand({4});
  at::manual_seed(5);
  EXPECT_TRUE(drawn(1, 0).equal(drawn(1, 0)));
  EXPECT_FALSE(drawn(1, 0).equal(drawn(2, 0)));
  EXPECT_FALSE(drawn(1, 0).equal(drawn(1, 1)));
  EXPECT_TRUE(at::rand({4}).equal(next));
}

TEST(Execution, HasTheUsedOutputsAndTheWrittenInputsAsResults) {
  const SubjectPtr subject = function_subject("two", [](at::Tensor x, at::Tensor y) {
    y.mul_(x);
    return std::tuple(x.sin(), x.cos());
  });
  Execution execution(*subject, {.args = {variable({1}), variable({2})}, .unused_outputs = {0}},
                      {});
  execution.find_writes();
  EXPECT_THAT(execution.results_of(execution.call(execution.fresh_inputs())), ElementsAre(1, 3));
  EXPECT_THAT(execution.output_names(), ElementsAre("output[0]", "output[1]"));
}

TEST(Execution, RunsInThePrecisionAndOnTheDeviceOfItsSetup) {
  const SubjectPtr subject = operator_subject("aten::ones_like");
  const Sample sample = make_sample(*subject, "", {variable({1, 2})});
  const c10::Device lazy(c10::kLazy, 0);
  open_device(lazy);
  Execution execution(*subject, sample, {.device = lazy, .widened = at::kDouble});
  EXPECT_EQ(execution.fresh_inputs().front().device(), lazy);
  const at::Tensor output = first_output(execution);
  EXPECT_EQ(output.device(), lazy);
  EXPECT_TRUE(read_back(output).equal(at::ones({2}, at::kDouble)));
}

TEST(Vjp, LeavesOutWhatHasNoGradient) {
  const at::Tensor x = variable({1, 2});
  const Tensors outputs = {at::Tensor(), x.detach(), x * x};
  const Tensors gradients = vjp(outputs, {at::Tensor(), variable({0}), x}, [](size_t i) {
    EXPECT_EQ(i, 2);
    return at::full({2}, 3.0);
  });
  EXPECT_FALSE(gradients.at(0).defined() || gradients.at(1).defined());
  EXPECT_TRUE(gradients.at(2).equal(variable({6, 12})));
}

TEST(Jvp, MovesOnlyThePrimalsThatHaveATangent) {
  const auto product = [](const Tensors& t) { return Tensors{t[0] * t[1], t[1].neg()}; };
  const Tensors primals = {at::full({1}, 2.0), at::full({1}, 5.0)};
  const auto [values, tangents] = jvp(product, primals, {at::full({1}, 3.0), at::Tensor()});
  EXPECT_EQ(values.at(0).item<float>(), 10);
  EXPECT_EQ(tangents.at(0).item<float>(), 15);
  EXPECT_FALSE(tangents.at(1).defined());
}

}  // namespace
}  // namespace cct
