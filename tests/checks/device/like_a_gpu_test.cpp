// What a GPU needs and the CPU does not, on the toy backend.
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <cct/record.h>
#include <torch/version.h>
#include <unistd.h>

#include "checks/operators.h"
#include "exec/filled_memory.h"
#include "run/worker_pool.h"
#include "sample/case_file.h"
#include "search/origins.h"
#include "search/trial.h"
#include "toy_device.h"

namespace cct::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Tensor there(const Tensor& tensor) { return tensor.to(c10::kPrivateUse1); }

// Twice each element, four at a time or one at a time.
Tensor twice_in_steps(const Tensor& x, int64_t step) {
  const Tensor dense = x.resolve_neg().contiguous();
  const Tensor y = at::empty_like(dense);
  toy::launch([&] {
    for (int64_t i = 0; i < (x.numel() + step - 1) / step * step; ++i)
      y.data_ptr<float>()[i] = 2 * dense.const_data_ptr<float>()[i];
  });
  return y;
}

// GoogleTest runs a suite of this name first, before the device has started in this process.
TEST(GpuDeathTest, TheHostCannotTouchItsMemory) {
  EXPECT_DEATH(*there(values({1})).data_ptr<float>() = 0, "");
}

TEST(GpuDeathTest, ASearchThatLosesTheDeviceSaysSo) {
  const auto ruins = [](const Tensor& x) {
    if (x.numel() == 33) {
      static torch::Library library(torch::Library::IMPL, "aten", DispatchKey::PrivateUse1, "", 0);
      [[maybe_unused]] static const auto& kernel =
          library.impl("_copy_from", [](const Tensor&, const Tensor&, bool) -> Tensor {
            TORCH_CHECK(false, "illegal access");
          });
    }
    return x * 2;
  };
  const UnitOutput output = run_isolated({}, [&](Worker& worker) {
    worker.run({}, [&] {
      const SubjectPtr reference = function_subject("twice", [](const Tensor& x) { return x + x; });
      return check({.checks = {"reference"}, .reference = reference}, ruins, there(values({4})));
    });
  });
  ASSERT_EQ(output.results.at(0).verdict, Verdict::Crash) << output.results[0];
  EXPECT_THAT(to_string(output.results[0]), HasSubstr("illegal access"));
}

TEST(Gpu, NoForkCanUseItOnceItHasStarted) {
  there(values({1}));
  const UnitOutput output = run_isolated({}, [](Worker& /*worker*/) { there(values({1})); });
  EXPECT_THAT(output.results.at(0).reason, HasSubstr("cannot be used in a fork"));
}

TEST(Gpu, AWritePastAnOutputIsFound) {
  const Tensor x = there(values({7}));
  EXPECT_THAT(check(
                  only("schema"), [](const Tensor& x) { return twice_in_steps(x, 4); }, x),
              Breaks("out_of_bounds"));
  EXPECT_THAT(
      check(only("schema"), [](const Tensor& x) { return twice_in_steps(x, 1); }, x), Passes());
}

TEST(Gpu, AWritePastAnArgumentIsFound) {
  const auto clears_one_more = [](const Tensor& x) {
    toy::launch([&] { x.data_ptr<float>()[x.numel()] = 0; });
    return x * 2;
  };
  EXPECT_THAT(to_string(check(only("schema"), clears_one_more, there(values({7})))),
              HasSubstr("writes outside the memory of arg0"));
}

TEST(Gpu, NewMemoryIsFilledBelowTheWrapperToo) {
  static std::vector<float> firsts;
  Planted op("peeks(Tensor x) -> Tensor");
  op.on(DispatchKey::PrivateUse1, [](const Tensor& x) {
    const Tensor y = at::empty_like(x);
    firsts.push_back(y.cpu()[0].item<float>());
    return y.copy_(x);
  });
  EXPECT_THAT(op.check("operator", there(values({3}))), Passes());
  EXPECT_GE(firsts.size(), 3);
  EXPECT_THAT(firsts, Each(testing::Truly(FilledMemory::is_junk)));
}

// As `triton.autotune` does, to flush the cache between its timings.
TEST(Gpu, ATrialMayAllocateALargeWorkspace) {
  Planted op("flushes(Tensor x) -> Tensor");
  op.on(DispatchKey::PrivateUse1, [](const Tensor& x) {
    at::empty({int64_t{64} << 20}, x.options().dtype(at::kInt));
    return x * 2;
  });
  const search::Origins origins(operator_subject("planted::flushes"));
  EXPECT_EQ(
      search::run_trial(origins.case_named("guess", 0), search::Trial::Tight, "toy").complaint, "");
}

TEST(Gpu, AContiguousTensorStaysAligned) {
  const auto loads_vectors = [](const Tensor& x) {
    const Tensor dense = x.resolve_neg().contiguous();
    return dense * (reinterpret_cast<uintptr_t>(dense.const_data_ptr()) % 16 == 0 ? 2 : 0);
  };
  const auto ignores_offset = [](const Tensor& x) {
    return x.contiguous().as_strided({4}, {1}, 0) * 2;
  };
  EXPECT_THAT(check(only("layout"), loads_vectors, there(values({4}))), Passes());
  EXPECT_THAT(check(only("layout"), ignores_offset, there(values({4}))), Breaks("layout_mismatch"));
}

TEST(Gpu, ASearchInTheCallersProcessMakesNoInvalidCall) {
  int64_t invalid = 0;
  const auto take = [&](const Tensor& table, const Tensor& indices) {
    invalid += indices.cpu().ge(table.size(0)).sum().item<int64_t>();
    return table.index_select(0, indices);
  };
  const Options options{.checks = {"reference"}, .reference = function_subject("take", take)};
  const Tensor table = values({16, 4});
  const Tensor indices = at::tensor({3, 0, 11}, at::kLong);
  const Result result = check(options, take, there(table), there(indices));
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.caveats, Contains(HasSubstr("could make the device unusable")));
  EXPECT_EQ(invalid, 0);

  check(options, take, table, indices);
  EXPECT_GT(invalid, 0);
}

class GpuRecording : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  std::string path = c10::str(testing::TempDir(), "cct_gpu_", getpid(), ".jsonl");
};

TEST_F(GpuRecording, AnArgumentOnTheCpuStaysThere) {
  Planted op("head(Tensor x, Tensor lengths) -> Tensor");
  op.on(DispatchKey::PrivateUse1, [](const Tensor& x, const Tensor& lengths) {
    TORCH_CHECK(lengths.is_cpu(), "lengths must be on the CPU");
    return x.slice(0, 0, lengths[0].item<int64_t>()).clone();
  });
  const Tensor x = there(values({4}));
  {
    const auto recording = record(path, {.operators = "planted::*"});
    call("planted::head", x, at::tensor({2}));
  }
  const Case recorded = decode_case(read_case_files({path}).records.at(0), 0).value();
  EXPECT_THAT(recorded.sample.on_cpu, ElementsAre(1));
  EXPECT_THAT(check(*recorded.subject, recorded.sample,
                    {.checks = {"layout"}, .settings = {{"device", "toy"}}}),
              Passes());
}

#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 14
TEST_F(GpuRecording, NothingIsReadBackWhileAGraphIsCaptured) {
  struct Capturing : c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1> {
    bool isStreamCapturing(const c10::Stream& /*stream*/) const override { return true; }
  } const capturing;
  const Tensor x = there(values({4}));
  const auto* usual = c10::impl::getDeviceGuardImpl(c10::kPrivateUse1);
  c10::impl::registerDeviceGuard(c10::kPrivateUse1, &capturing);
  const auto recording = record(path);
  x.view({2, 2});
  c10::impl::registerDeviceGuard(c10::kPrivateUse1, usual);
  EXPECT_THAT(recording.summary().skipped,
              ElementsAre(testing::Pair("aten::view: a graph is being captured", 1)));
}
#endif

}  // namespace
}  // namespace cct::test
