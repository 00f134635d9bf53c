// "toy" is the backend of docs/examples/toy_device.cpp, whose tanh_backward is wrong.
#include <ATen/ATen.h>
#include <cct/cct.h>
#include <gmock/gmock.h>
#include <torch/library.h>

#include "run/run_case.h"
#include "subject/checks.h"

namespace cct {
namespace {

using at::Tensor;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Options on(std::string device) {
  return {.checks = {"device"}, .settings = {{"device", std::move(device)}}};
}

Tensor input() { return at::linspace(-1, 2, 6).view({2, 3}).clone().requires_grad_(); }

auto is_finding(const std::string& rule, const std::string& at, const std::string& phase) {
  return AllOf(Field(&Finding::rule, rule), Field(&Finding::at, at), Field(&Finding::phase, phase));
}

// Replaces one of the toy's kernels while it lives.
template <class Kernel>
torch::Library plant(const char* op, Kernel kernel) {
  torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, 0);
  library.impl(op, kernel);
  return library;
}

// A subject with one buffer, which it updates.
// NOLINTNEXTLINE(misc-multiple-inheritance)
struct Averager : Subject, Instance {
  std::string name() const override { return "averager"; }
  std::unique_ptr<Instance> instantiate(c10::Device, c10::ScalarType) const override {
    return std::make_unique<Averager>();
  }
  std::vector<NamedTensor> state() const override { return {{"mean", at::ones({2, 3})}}; }
  Stack call(Stack args, c10::ArrayRef<Tensor> state) override {
    state[0].lerp_(args[0].toTensor().detach(), 0.25);
    return {args[0].toTensor() * 2};
  }
};

TEST(Device, PassesRightKernels) {
  const auto network = [](const Tensor& x) {
    return std::tuple(x.sigmoid().mm(x.t()), std::vector{x.argmax(), x.sum(0)});
  };
  for (const char* device : {"toy", "toy:0", "lazy", "cpu"}) {
    const Result result = check(on(device), network, input());
    EXPECT_EQ(result.verdict, Verdict::Pass) << result;
  }
}

TEST(Device, NamesTheWrongBackwardKernelInTheMiddleOfANetwork) {
  const Result result =
      check(on("toy"), [](const Tensor& x) { return x.sin().tanh().exp(); }, input());
  EXPECT_THAT(result.findings, Contains(is_finding("value_mismatch", "grad(arg0)", "backward")));
  EXPECT_THAT(result.findings, Each(Field(&Finding::node, "aten::tanh_backward"))) << result;
  EXPECT_THAT(result.findings, Each(Field(&Finding::phase, ::testing::Ne("forward"))));
}

TEST(Device, DoesNotBlameARightKernelForWritingInPlace) {
  const Result result = check(on("toy"), "aten::tanh_", input());
  ASSERT_EQ(result.verdict, Verdict::Violation);
  EXPECT_THAT(result.findings, Each(Field(&Finding::node, "aten::tanh_backward"))) << result;
}

TEST(Device, CarriesConjugateViews) {
  const Tensor complex = at::complex(input(), input().flip(0)).detach();
  EXPECT_EQ(check(on("toy"), "aten::exp", complex.conj()).verdict, Verdict::Pass);
}

TEST(Device, NamesAWrongForwardKernelAndItsCaller) {
  const auto wrong = plant("cos", [](const Tensor& x) { return x.sin(); });
  const Result result =
      check(on("toy"), [](const Tensor& x) { return x.exp().cos() + 1; }, input());
  ASSERT_THAT(result.findings, Contains(is_finding("value_mismatch", "output", "forward")));
  EXPECT_EQ(result.findings[0].node, "aten::cos");
  EXPECT_THAT(result.findings[0].frames,
              Contains(Field(&Frame::source, HasSubstr("x.exp().cos()"))));
}

TEST(Device, FindsAKernelThatOnlySecondOrderGradientsUse) {
  const auto sine = [](const Tensor& x) { return x.sin(); };
  EXPECT_EQ(check(on("toy"), sine, input()).verdict, Verdict::Pass);
  const auto wrong = plant("neg", [](const Tensor& x) { return x.clone(); });
  EXPECT_THAT(check(on("toy"), sine, input()).findings,
              ElementsAre(is_finding("value_mismatch", "grad(grad(arg0))", "double_backward")));
}

TEST(Device, ComparesBuffersAfterTheStep) {
  const Sample sample{.args = {input()}};
  EXPECT_EQ(check(Averager(), sample, on("toy")).verdict, Verdict::Pass);
  const auto wrong =
      plant("lerp_.Scalar",
            [](Tensor& self, const Tensor&, const at::Scalar&) -> Tensor& { return self; });
  EXPECT_THAT(check(Averager(), sample, on("toy")).findings,
              ElementsAre(AllOf(is_finding("value_mismatch", "after(mean)", "forward"),
                                Field(&Finding::node, "aten::lerp_.Scalar"))));
}

TEST(Device, KeepsStridesSoThatAKernelThatIgnoresThemShows) {
  const auto wrong = plant("abs", [](const Tensor& x) {
    return x.as_strided(x.sizes(), {1}).cpu().abs().to(x.device());
  });
  const Tensor values = at::arange(4.0);
  EXPECT_EQ(check(on("toy"), "aten::abs", values).verdict, Verdict::Pass);
  EXPECT_EQ(check(on("toy"), "aten::abs", values.slice(0, 0, 4, 2)).verdict, Verdict::Violation);
}

TEST(Device, KeepsOffsetsSoThatAKernelThatIgnoresThemShows) {
  const Tensor tail = at::arange(4.0).slice(0, 1);
  EXPECT_EQ(check(on("toy"), "aten::abs", tail).verdict, Verdict::Pass);
  const auto wrong = plant("abs", [](const Tensor& x) {
    return x.as_strided(x.sizes(), x.strides(), 0).cpu().abs().to(x.device());
  });
  EXPECT_THAT(check(on("toy"), "aten::abs", tail).findings,
              ElementsAre(Field(&Finding::fix, "correct aten::abs on toy.")));
}

TEST(Device, PointsAtTheCpuWhenItIsTheSideThatIgnoresStrides) {
  const auto careless_on_cpu = [](const Tensor& x) {
    return (x.is_cpu() ? x.as_strided(x.sizes(), {1}) : x).abs();
  };
  EXPECT_THAT(check(on("toy"), careless_on_cpu, at::arange(4.0).slice(0, 0, 4, 2)).findings,
              ElementsAre(Field(&Finding::fix, HasSubstr("look at the CPU first"))));
}

TEST(Device, DoubtsMemoryThatTheCpuLeavesUnwritten) {
  const auto forgetful_on = [](c10::DeviceType type) {
    return [type](const Tensor& x) {
      return x.device().type() == type ? at::empty_like(x) : at::ones_like(x);
    };
  };
  EXPECT_EQ(check(on("toy"), forgetful_on(c10::kCPU), input()).verdict, Verdict::Unchecked);
  EXPECT_EQ(check(on("toy"), forgetful_on(c10::kPrivateUse1), input()).verdict, Verdict::Violation);
}

TEST(Device, NamesAKernelThatThrows) {
  const auto missing = plant("exp", [](const Tensor&) -> Tensor { TORCH_CHECK(false, "not yet"); });
  EXPECT_THAT(check(
                  on("toy"), [](const Tensor& x) { return x.sin().exp(); }, input())
                  .findings,
              ElementsAre(AllOf(is_finding("throws_on_device", "forward", "forward"),
                                Field(&Finding::message, HasSubstr("not yet")),
                                Field(&Finding::node, "aten::exp"))));
}

TEST(Device, NoticesAResultThatStaysOnTheCpu) {
  const auto stray = plant("exp", [](const Tensor& x) { return x.cpu().exp(); });
  EXPECT_THAT(check(on("toy"), "aten::exp", input().detach()).findings,
              ElementsAre(is_finding("wrong_device", "output", "forward")));
  EXPECT_THAT(check(
                  on("toy"), [](const Tensor& x) { return x.exp().mm(x.t()); }, input())
                  .findings,
              Each(Field(&Finding::node, "aten::exp")));
}

TEST(Device, SendsFactoriesToTheDevice) {
  EXPECT_EQ(check(on("toy"), "aten::ones", Ints{2}).verdict, Verdict::Pass);
  const auto wrong = plant("fill_.Scalar",
                           [](Tensor& self, const at::Scalar&) -> Tensor& { return self.zero_(); });
  EXPECT_EQ(check(on("toy"), "aten::ones", Ints{2}).verdict, Verdict::Violation);
}

TEST(Device, GivesBothSidesTheSameRandomState) {
  const auto noisy = [](const Tensor& x) { return x * at::empty_like(x).uniform_(); };
  EXPECT_EQ(check(on("toy"), noisy, input()).verdict, Verdict::Pass);
}

TEST(Device, KeepsADeferredFailureOutOfTheNextRun) {
  Options options = on("lazy");
  options.explain = false;
  // Lazy widens the scalar product to float64, and nll_loss_backward refuses that when it runs.
  const auto scaled_loss = [](const Tensor& x, const Tensor& target) {
    return at::nll_loss(x, target) * 0.8;
  };
  EXPECT_THAT(check(options, scaled_loss, input(), at::arange(2)).findings,
              ElementsAre(is_finding("throws_on_device", "backward", "backward")));
  EXPECT_EQ(check(options, "aten::sin", input()).verdict, Verdict::Pass);
}

TEST(Device, BlamesTheSampleWhenTheCpuThrows) {
  EXPECT_EQ(check(on("toy"), "aten::mm", input(), input()).verdict, Verdict::Error);
}

TEST(Device, LeavesOutADerivedCaseThatTheCpuRefusesUnderAutograd) {
  const Check& device = *find_checks({"device"}).value().front();
  const Case strided{
      .subject = operator_subject("aten::as_strided_scatter"),
      .sample = {.args = {noncontiguous(input()), at::ones({1}), Ints{1}, Ints{1}, c10::IValue()}},
      .speculative = true};
  EXPECT_THAT(run_case(strided, device, on("toy")).reason, HasSubstr("refuses this derived case"));
}

TEST(Device, SaysWhatTheCpuCouldNotDifferentiate) {
  const Result result = check(on("toy"), "aten::igamma", input().abs(), input().abs());
  EXPECT_EQ(result.verdict, Verdict::Pass);
  EXPECT_THAT(result.reason, HasSubstr("backward was not compared"));
}

TEST(Device, RefusesADeviceThatIsMissing) {
  const Check& device = *find_checks({"device"}).value().front();
  EXPECT_THAT([&] { device.validate(on("xla")); },
              ThrowsMessage<c10::Error>(HasSubstr("there is no device 'xla'")));
  EXPECT_THAT([&] { device.validate({}); }, ThrowsMessage<c10::Error>(HasSubstr("needs --device")));
  const SubjectPtr sine = operator_subject("aten::sin");
  EXPECT_EQ(run_check(device, *sine, {.args = {input()}}, on("xla")).verdict, Verdict::Error);
}

TEST(Device, LeavesOutAnEntryThatIsForOtherDevices) {
  const Check& device = *find_checks({"device"}).value().front();
  const OpInfo entry{.devices = {"cpu", "toy"}};
  const Case sine{
      .subject = operator_subject("aten::sin"), .sample = {.args = {input()}}, .entry = &entry};
  EXPECT_EQ(run_case(sine, device, on("toy:0")).verdict, Verdict::Pass);
  EXPECT_EQ(run_case(sine, device, on("lazy")).reason, "the entry runs only on cpu and toy");
}

}  // namespace
}  // namespace cct
