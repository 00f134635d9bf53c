#include "exec/triton.h"

#include <utility>

namespace cct {
namespace {

TritonWatch* innermost_watch = nullptr;
int64_t config_in_use = 0;

}  // namespace

TritonWatch::TritonWatch(Listener listener)
    : listener_(std::move(listener)), outer_(std::exchange(innermost_watch, this)) {}

TritonWatch::~TritonWatch() { innermost_watch = outer_; }

void TritonWatch::tell_of_access(uintptr_t stored_at) {
  for (const TritonWatch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) {
    if (watch->listener_.on_access) watch->listener_.on_access(stored_at);
  }
}

int64_t TritonWatch::tell_of_autotune(int64_t configs) {
  for (const TritonWatch* watch = innermost_watch; watch != nullptr; watch = watch->outer_) {
    if (watch->listener_.on_autotune) watch->listener_.on_autotune(configs);
  }
  return config_in_use;
}

int64_t use_triton_config(int64_t number) { return std::exchange(config_in_use, number); }

}  // namespace cct
