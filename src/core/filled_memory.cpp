#include "core/filled_memory.h"

#include <c10/util/Flags.h>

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

}  // namespace cct
