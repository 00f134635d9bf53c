#include "exec/guarded_memory.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <csignal>

namespace cct {
namespace {

at::Tensor tight_tensor() {
  at::Tensor tensor;
  GuardedMemory::place_tightly([&] { tensor = at::ones({3}); });
  return tensor;
}

volatile float& element(const at::Tensor& tensor, int64_t index) {
  return tensor.mutable_data_ptr<float>()[index];
}

TEST(GuardedMemory, SeesNothingInCodeThatKeepsToItsTensors) {
  const GuardedMemory memory({});
  EXPECT_EQ(at::mm(at::ones({5, 3}), tight_tensor().view({3, 1})).sum().item<float>(), 15);
  EXPECT_FALSE(GuardedMemory::overrun());
}

TEST(GuardedMemory, SeesEachKindOfOverrunAndSurvivesIt) {
  for (const int64_t index : {3, 100'000, -100'000, -1}) {
    for (const bool is_write : {false, true}) {
      if (index == -1 && !is_write) continue;
      const GuardedMemory memory({});
      const at::Tensor tensor = tight_tensor();
      if (is_write) element(tensor, index) = 1;
      EXPECT_EQ(element(tensor, index), is_write ? 1 : 0);
      const auto overrun = GuardedMemory::overrun().value_or(GuardedMemory::Overrun{});
      EXPECT_EQ(overrun.is_write, is_write) << index;
      EXPECT_EQ(overrun.data, tensor.const_data_ptr()) << index;
    }
  }
}

TEST(GuardedMemory, AReadJustBeforeATensorIsNan) {
  const GuardedMemory memory({});
  EXPECT_TRUE(std::isnan(element(tight_tensor(), -1)));
}

TEST(GuardedMemory, SeesAWritePastAnAlignedTensorThatIsGone) {
  const GuardedMemory memory({});
  element(at::empty({3}), 3) = 1;
  EXPECT_TRUE(GuardedMemory::overrun());
}

TEST(GuardedMemory, RefusesAHugeTensorOnlyWhileItLives) {
  const int64_t size = GuardedMemory::kLargestTensor + 1;
  {
    const GuardedMemory memory({});
    EXPECT_THROW(at::empty({size}, at::kByte), c10::Error);
    EXPECT_TRUE(GuardedMemory::has_refused());
  }
  EXPECT_EQ(at::empty({size}, at::kByte).numel(), size);
}

TEST(GuardedMemoryDeathTest, LetsAnyOtherFaultEndTheProcess) {
  const GuardedMemory memory({});
  EXPECT_DEATH(std::raise(SIGSEGV), "");
}

}  // namespace
}  // namespace cct
