#pragma once

#include <cct/result.h>

#include <cstdint>
#include <vector>

namespace cct {

// Program counters, innermost first, each within its call instruction. They hold in the process
// that captured them and, for libraries loaded before the fork, in its parent. A Python frame is a
// number that no address can be, and holds in its own process alone.
using RawStack = std::vector<uintptr_t>;

// Innermost first, in one run for each time that LibTorch called Python.
using PythonFrames = std::vector<std::vector<Frame>>;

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

// Its native frames into `out`, with no allocation, for a signal handler. Returns how many.
size_t capture_stack(uintptr_t* out, size_t capacity);

// A native stack with each run of Python's frames in place of the interpreter's that ran it.
RawStack interleave(const RawStack& native, const PythonFrames& runs);

// Whether the address is in cct's own library.
bool is_in_checker(uintptr_t address);

// Whether it is in Python's interpreter, or in PyTorch's bindings.
bool is_in_interpreter(uintptr_t address);

// Whether it is in none of those, nor in LibTorch.
bool is_in_users_code(uintptr_t address);

// Whether any frame, the dispatcher's included, has this in its function's name.
bool stack_has_function(const RawStack& stack, std::string_view part);

// The frames that a reader cares about, from the offending call outwards: those of the checker, the
// dispatcher, the autograd engine and the standard library are left out.
std::vector<Frame> resolve_stack(const RawStack& stack);

}  // namespace cct
