#include "exec/filled_memory.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <c10/util/Flags.h>

#include <bit>
#include <cmath>
#include <utility>

#include "subject/slots.h"
#include "wrapper/tensor.h"

C10_DECLARE_bool(caffe2_cpu_allocator_do_junk_fill);
C10_DECLARE_bool(caffe2_cpu_allocator_do_zero_fill);

namespace cct {

// The allocator refuses both kinds of filling at once.
FilledMemory::FilledMemory(With fill)
    : had_junk_(std::exchange(FLAGS_caffe2_cpu_allocator_do_junk_fill, fill == With::Junk)),
      had_zeros_(std::exchange(FLAGS_caffe2_cpu_allocator_do_zero_fill, fill == With::Zeros)) {}

FilledMemory::~FilledMemory() {
  FLAGS_caffe2_cpu_allocator_do_junk_fill = had_junk_;
  FLAGS_caffe2_cpu_allocator_do_zero_fill = had_zeros_;
}

bool FilledMemory::is_junk(double value) {
  constexpr int32_t kPattern = 0x7fedbeef;  // The allocator's.
  constexpr int64_t kTwice = int64_t{kPattern} << 32 | kPattern;
  const auto bits = [](double number) { return std::bit_cast<uint64_t>(std::abs(number)); };
  return bits(value) == bits(std::bit_cast<float>(kPattern)) || bits(value) == kTwice ||
         value == kPattern || value == static_cast<double>(kTwice);
}

void FilledDeviceMemory::on_call(const c10::OperatorHandle& op, Stack& stack,
                                 c10::function_ref<void()> proceed) {
  proceed();
  const std::string& name = op.operator_name().name;
  if (name != "aten::empty" && name != "aten::empty_strided") return;
  const at::Tensor made = unwrap(stack.back().toTensor());
  if (made.is_cpu() || at::isTensorSubclassLike(made) || !is_dense(made)) return;
  const Unobserved own_work;
  const at::Tensor bytes = bytes_of(made.storage());
  bytes.copy_(at::empty(bytes.sizes(), at::kByte));
}

}  // namespace cct
