#pragma once

// Note [Device memory]
// cct links no device's allocator, so it steps into `at::empty` and `at::empty_strided`, on every
// thread and below every observer and wrapper. What they make on a device is filled as the CPU's
// memory is at that time. A device has no guard pages, so under `GuardedMemory` each such tensor
// gets a tail. A read there carries its pattern into the results, and a write spoils it.
namespace cct {

// For good, since it does nothing unless a `FilledMemory` or a `GuardedMemory` lives.
void watch_device_memory();

// The data of the first storage whose tail has been written since the last call, or null.
const void* find_overwritten_tail();

void forget_tails();

}  // namespace cct
