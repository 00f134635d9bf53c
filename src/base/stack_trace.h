#pragma once

#include <cct/result.h>

#include <cstdint>
#include <vector>

namespace cct {

// Program counters, innermost first, each within its call instruction. They hold in the process
// that captured them and, for libraries loaded before the fork, in its parent.
using RawStack = std::vector<uintptr_t>;

// Stacks captured while this lives end at the function that holds it.
class StackBase {
 public:
  StackBase();
  StackBase(const StackBase&) = delete;
  StackBase& operator=(const StackBase&) = delete;
  ~StackBase();

 private:
  const StackBase* outer_;
};

RawStack capture_stack();

// The same into `out`, with no allocation, for a signal handler. Returns how many it wrote.
size_t capture_stack(uintptr_t* out, size_t capacity);

// Whether the address is in cct's own library.
bool is_in_checker(uintptr_t address);

// Whether it is in neither cct's library nor LibTorch's.
bool is_in_users_code(uintptr_t address);

// Whether any frame, the dispatcher's included, has this in its function's name.
bool stack_has_function(const RawStack& stack, std::string_view part);

// The frames that a reader cares about, from the offending call outwards: those of the checker, the
// dispatcher, the autograd engine and the standard library are left out.
std::vector<Frame> resolve_stack(const RawStack& stack);

}  // namespace cct
