#pragma once

#include <cstdint>
#include <functional>

// Note [Triton]
// Under TRITON_INTERPRET=1 a kernel reads and writes the CPU tensors' own memory, so guards and
// layouts work on it as on any other. It dispatches nothing. What else cct has to know of it,
// src/python/cct/_triton.py reports here.
namespace cct {

// Hears of Triton's kernels while it lives.
class TritonWatch {
 public:
  struct Listener {
    // For each load and store of the interpreter's, with an address that a store writes, or else 0.
    // It may throw, which ends the kernel.
    std::function<void(uintptr_t stored_at)> on_access{};
    std::function<void(int64_t configs)> on_autotune{};
  };

  explicit TritonWatch(Listener listener);
  TritonWatch(const TritonWatch&) = delete;
  TritonWatch& operator=(const TritonWatch&) = delete;
  ~TritonWatch();

  static void tell_of_access(uintptr_t stored_at);

  // Returns the config that a kernel with so many is to use.
  static int64_t tell_of_autotune(int64_t configs);

 private:
  Listener listener_;
  TritonWatch* outer_;
};

// Has kernels under @triton.autotune use their config of this number, counted from 1 and round
// again. With 0 they choose, or take their first in the interpreter. Returns the one before.
int64_t use_triton_config(int64_t number);

}  // namespace cct
