#include "exec/filled_memory.h"

#include <c10/util/Flags.h>

#include <bit>
#include <cmath>
#include <utility>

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

bool FilledMemory::is_on() {
  return FLAGS_caffe2_cpu_allocator_do_junk_fill || FLAGS_caffe2_cpu_allocator_do_zero_fill;
}

bool FilledMemory::is_junk(double value) {
  constexpr int32_t kPattern = 0x7fedbeef;  // The allocator's.
  constexpr int64_t kTwice = int64_t{kPattern} << 32 | kPattern;
  const auto bits = [](double number) { return std::bit_cast<uint64_t>(std::abs(number)); };
  return bits(value) == bits(std::bit_cast<float>(kPattern)) || bits(value) == kTwice ||
         value == kPattern || value == static_cast<double>(kTwice);
}

}  // namespace cct
