#pragma once

#include <cct/result.h>

#include <array>
#include <functional>
#include <string_view>

namespace cct {

// Where a check has got to. A worker keeps it in shared memory, so that it outlives a crash.
struct Breadcrumbs {
  std::array<char, 512> permutation{};  // As in `Finding::examples`. NUL-terminated, like `phase`.
  std::array<char, 64> phase{};
};

// Sends this process's breadcrumbs to `crumbs`. Until then they go nowhere.
void leave_breadcrumbs_in(Breadcrumbs* crumbs);
void leave_breadcrumb(std::string_view phase, std::string_view permutation = "");

// Leaves one that no other replaces while it lives: for a run whose circumstances say most.
class PinnedBreadcrumb {
 public:
  explicit PinnedBreadcrumb(std::string_view phase);
  PinnedBreadcrumb(const PinnedBreadcrumb&) = delete;
  PinnedBreadcrumb& operator=(const PinnedBreadcrumb&) = delete;
  ~PinnedBreadcrumb();

 private:
  Breadcrumbs* crumbs_ = nullptr;
};

// A rule that cannot be survived throws, and a throw inside `noexcept` code terminates. This is
// what the running check had found by then, for a terminate handler to send. Its names are unset.
std::optional<Result> interrupted_result();

// Makes `interrupted_result` call `describe` while the scope lives.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<std::optional<Result>()> describe);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<std::optional<Result>()> outer_;
};

}  // namespace cct
