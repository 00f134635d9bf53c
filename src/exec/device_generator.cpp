#include "exec/device_generator.h"

#include <ATen/Context.h>

#include <cstring>

#include "exec/device.h"
#include "intercept/observer.h"

namespace cct {

DeviceGeneratorScope::DeviceGeneratorScope(c10::Device device, uint64_t seed) {
  if (!is_accelerator(device)) return;
  try {
    generator_ = at::globalContext().defaultGenerator(device);
  } catch (const c10::Error&) {
    return;
  }
  saved_ = generator_.get_state();
  generator_.set_current_seed(seed);
  seeded_ = generator_.get_state();
}

DeviceGeneratorScope::~DeviceGeneratorScope() {
  if (generator_.defined()) generator_.set_state(saved_);
}

void DeviceGeneratorScope::rewind() const {
  if (generator_.defined()) generator_.set_state(seeded_);
}

bool DeviceGeneratorScope::mark() {
  if (!generator_.defined()) return false;
  const Unobserved own_work;
  mark_ = generator_.get_state();
  return was_used();
}

void DeviceGeneratorScope::return_to_mark() const {
  if (mark_.defined()) generator_.set_state(mark_);
}

bool DeviceGeneratorScope::was_used() const {
  return generator_.defined() && std::memcmp(generator_.get_state().const_data_ptr(),
                                             seeded_.const_data_ptr(), seeded_.nbytes()) != 0;
}

}  // namespace cct
