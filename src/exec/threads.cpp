#include "exec/threads.h"

#include <ATen/Parallel.h>
#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include <exception>

#include "base/stack_trace.h"

namespace cct {
namespace {

int usual_threads = 1;

// `#pragma omp parallel num_threads(1)`, in whichever OpenMP LibTorch brought.
void in_parallel_region(c10::function_ref<void()> body) {
  using Parallel = void (*)(void (*)(void*), void* data, unsigned threads, unsigned flags);
  const auto parallel = reinterpret_cast<Parallel>(dlsym(RTLD_DEFAULT, "GOMP_parallel"));
  if (parallel == nullptr) return body();

  std::exception_ptr thrown;
  auto caught = [&] {
    const StackBase base;
    try {
      body();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  parallel([](void* data) { (*static_cast<decltype(caught)*>(data))(); }, &caught, 1, 0);
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace

void keep_to_one_thread() {
  at::init_num_threads();  // LLVM's OpenMP forgets on a fork how many the program chose.
  usual_threads = at::get_num_threads();
  at::set_num_threads(1);
}

void with_usual_threads(c10::function_ref<void()> body) {
  if (usual_threads == 1) return body();
  in_parallel_region([&] {
    at::set_num_threads(usual_threads);
    const absl::Cleanup restore = [] { at::set_num_threads(1); };
    body();
  });
}

// The count is the region's own. `at::set_num_threads` would take milliseconds to remake pools.
void with_threads(int count, c10::function_ref<void()> body) {
  static const auto set_count =
      reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  // LLVM's threads would spin for a fifth of a second afterwards, on the cores of other workers.
  static const auto set_spin =
      reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "kmp_set_blocktime"));
  if (at::get_num_threads() == count) return body();
  TORCH_CHECK(set_count != nullptr, "this LibTorch has no OpenMP");
  in_parallel_region([&] {
    set_count(count);
    if (set_spin != nullptr) set_spin(0);
    body();
  });
}

}  // namespace cct
