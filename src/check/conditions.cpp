#include "check/conditions.h"

#include <c10/util/Flags.h>

#include <utility>

C10_DECLARE_bool(caffe2_cpu_allocator_do_junk_fill);
C10_DECLARE_bool(caffe2_cpu_allocator_do_zero_fill);

namespace cct {

// The allocator refuses both kinds of filling at once.
StandardConditions::StandardConditions()
    : filled_before_(std::exchange(FLAGS_caffe2_cpu_allocator_do_junk_fill,
                                   !FLAGS_caffe2_cpu_allocator_do_zero_fill)) {}

StandardConditions::~StandardConditions() {
  FLAGS_caffe2_cpu_allocator_do_junk_fill = filled_before_;
}

}  // namespace cct
