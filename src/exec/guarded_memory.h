#pragma once

#include <c10/util/FunctionRef.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/stack_trace.h"

namespace cct {

// Note [Guarded memory]
// Many kernels trust their arguments' sizes and indices, and most guesses betray that trust. So
// each CPU tensor of a guarded run ends where a stretch of forbidden addresses begins. An access
// there is noted and then let through, to memory that nothing else uses. That is exact, it spares
// the heap, and it costs no worker. The bytes just before a tensor hold a pattern, which a write
// spoils and a read carries into the results. For other devices, see Note [Device memory].
class GuardedMemory {
 public:
  // The pattern is NaN in every floating-point dtype, and far out of range as an index.
  enum class With : uint8_t { Zeros, Pattern };

  static constexpr size_t kLargestTensor = size_t{16} << 20;

  struct Setup {
    With inside = With::Zeros;  // New tensors.
    With outside = With::Pattern;
    bool is_tight = false;  // See `place_tightly`.
    bool is_fatal = false;  // Whether an overrun ends the process, which leaves its stack.
    // A tensor that is too large for a guard has none, up to this many bytes. Past that, an
    // allocation throws. By default, so does one that takes the total past four times as much.
    size_t most_bytes = kLargestTensor;
    bool finds_stack = false;  // See `Overrun::stack`.
  };

  struct Overrun {
    bool is_write = false;
    const void* data = nullptr;  // Of the storage that it is beside.
    RawStack stack{};  // If that is asked for, and the access was this thread's and met a guard.
  };

  // The breadcrumb that an overrun leaves, in case the kernel goes on to die.
  static constexpr const char* kPhase = "overrun";

  explicit GuardedMemory(Setup setup);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  // They do not nest.
  static bool is_on();
  static With outside();

  // What `make` allocates ends exactly at its guard, if there are guards. All else is aligned, as
  // kernels expect.
  static void place_tightly(c10::function_ref<void()> make);

  // The first one so far.
  static std::optional<Overrun> overrun();
  static bool has_refused();

  // Whether there has been one that only read, which is quick to tell. The second forgets any.
  static bool has_overread();
  static void forgive();
};

}  // namespace cct
