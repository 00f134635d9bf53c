// The default checks on the toy backend, whose tanh_backward is wrong.
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>
#include <torch/version.h>

#include "checks/helpers.h"
#include "run/run_case.h"
#include "run/worker_pool.h"
#include "search/origins.h"
#include "search/trial.h"
#include "subject/checks.h"
#include "toy_device.h"

namespace cct::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Options on_toy(std::vector<std::string> checks = {}) {
  return {.checks = std::move(checks), .settings = {{"device", "toy"}}};
}

TORCH_LIBRARY(toy_only, library) {
  library.def("twice(Tensor x) -> Tensor");
  library.impl("twice", c10::DispatchKey::PrivateUse1, [](const Tensor& x) { return x * 2; });
  library.impl("twice", c10::DispatchKey::Autograd,
               torch::autograd::autogradNotImplementedFallback());
}

TEST(OnDevice, ARightFormulaPassesEveryCheck) {
  for (const std::string& name : default_check_names()) {
    const Result result = check(on_toy({name}), "aten::mul.Tensor", leaf({2, 3}), leaf({3}));
    EXPECT_THAT(result, Passes()) << name << ": " << result.reason;
  }
}

TEST(OnDevice, TheDevicesOwnKernelIsWhatIsChecked) {
  EXPECT_THAT(check(only("gradcheck"), "aten::tanh", leaf({3})), Passes());
  EXPECT_THAT(check(on_toy({"gradcheck"}), "aten::tanh", leaf({3})), Breaks("gradient_mismatch"));
  const Tensor there = values({3}).to(c10::kPrivateUse1).requires_grad_();
  EXPECT_THAT(check(only("gradcheck"), "aten::tanh", there), Breaks("gradient_mismatch"));
}

TEST(OnDevice, ABackwardRunsUnderTheMode) {
  const Formula reads_a_new_tensor = [](const Tensor& grad, const Tensor& x) {
    const Tensor two = at::full({}, 2, x.options());
    float value = 0;
    toy::launch([&] { value = *two.const_data_ptr<float>(); });
    return grad * x * value;
  };
  EXPECT_THAT(check_square(on_toy({"backward"}), reads_a_new_tensor), Breaks("data_ptr"));
}

TEST(OnDevice, UnwrittenMemoryShows) {
  const auto head = [](int64_t written) {
    return [written](const Tensor& x) {
      const Tensor y = at::empty_like(x);
      y.slice(0, 0, written).copy_(x.slice(0, 0, written));
      return y;
    };
  };
  EXPECT_THAT(check(on_toy({"schema"}), head(2), values({3})), Breaks("unwritten_memory"));
  EXPECT_THAT(check(on_toy({"schema"}), head(3), values({3})), Passes());
}

TEST(OnDevice, AKernelThatIgnoresStridesShows) {
  const auto dense = [](const Tensor& x) { return x.as_strided({x.numel()}, {1}).clone(); };
  EXPECT_THAT(check(on_toy({"layout"}), dense, values({4})), Breaks("layout_mismatch"));
}

TEST(OnDevice, GuessesAreTriedThere) {
  const auto complaint_on = [](const char* device) {
    const search::Origins origins(operator_subject("toy_only::twice"));
    return search::run_trial(origins.case_named("guess", 0), search::Trial::Whole, device)
        .complaint;
  };
  EXPECT_THAT(complaint_on(""), HasSubstr("'CPU' backend"));
  EXPECT_EQ(complaint_on("toy"), "");
}

// GoogleTest runs a suite of this name first, before the device has started in this process.
TEST(OnDeviceDeathTest, LosingTheDeviceCostsOneResult) {
  const auto ruins = [](const Tensor& x) {
    static torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, "",
                                  0);
    [[maybe_unused]] static const auto& kernel = library.impl(
        "_copy_from",
        [](const Tensor&, const Tensor&, bool) -> Tensor { TORCH_CHECK(false, "illegal access"); });
    return x;
  };
  const Sample sample{.args = {values({2})}};
  const UnitOutput output = run_isolated({}, [&](Worker& worker) {
    for (const SubjectPtr& subject :
         {function_subject("ruins", ruins), operator_subject("aten::exp")}) {
      worker.run({}, [&] {
        return run_case({.subject = subject, .sample = sample}, *all_checks().front(), on_toy());
      });
    }
  });
  ASSERT_THAT(output.results, ElementsAre(Field(&Result::verdict, Verdict::Crash), Passes()));
  EXPECT_THAT(output.results[0].reason, HasSubstr("illegal access"));
}

TEST(OnDevice, LazyIsForTheDeviceCheckAlone) {
  EXPECT_THAT([] { check({.settings = {{"device", "lazy"}}}, "aten::exp", leaf({2})); },
              ThrowsMessage<c10::Error>(HasSubstr("Add --checks device")));
}

TEST(OnDevice, Tf32IsOffForTheLengthOfACheck) {
  at::Context& context = at::globalContext();
  std::function<bool()> is_on = [&] { return context.allowTF32CuDNN(); };
  const auto refuses_tf32 = [&](const Tensor& x) {
    TORCH_CHECK(!is_on());
    return x * 2;
  };
  EXPECT_THAT(check(on_toy({"operator", "device"}), refuses_tf32, values({2})), Passes());
  EXPECT_TRUE(is_on());
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
  using enum at::Float32Precision;
  context.setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL, TF32);
  is_on = [&] {
    return context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL) == TF32;
  };
  EXPECT_THAT(check(on_toy({"operator", "device"}), refuses_tf32, values({2})), Passes());
  EXPECT_TRUE(is_on());
#endif
}

}  // namespace
}  // namespace cct::test
