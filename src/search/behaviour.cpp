#include "search/behaviour.h"

#include <absl/cleanup/cleanup.h>
#include <absl/hash/hash.h>

#include "base/python.h"
#include "base/stack_trace.h"
#include "subject/operators.h"

namespace cct::search {
namespace {

// Later calls are a loop's, and finding a call's site is slow.
constexpr size_t kCallsLocated = 400;
constexpr size_t kMostCalls = 20'000;
constexpr size_t kDeepestStack = 128;

// Of the frames in a user's code, or of all. 0 if there are none.
uint64_t site_of_call(bool users_only) {
  std::array<uintptr_t, kDeepestStack> stack{};
  uint64_t site = 0;
  for (const uintptr_t address :
       std::span(stack).first(capture_stack(stack.data(), stack.size()))) {
    if (!users_only || is_in_users_code(address)) site = absl::HashOf(site, address);
  }
  if (python() == nullptr || !users_only) return site;
  for (const std::vector<Frame>& run : python()->frames()) {
    for (const Frame& frame : run) site = absl::HashOf(site, frame.file, frame.line);
  }
  return site;
}

}  // namespace

bool Behaviour::has_refused() const { return calls_ > kMostCalls; }

void Behaviour::on_call(const c10::OperatorHandle& op, Stack& /*stack*/,
                        c10::function_ref<void()> proceed) {
  ++calls_;
  TORCH_CHECK(!has_refused(), "it makes too many calls for a search");
  const std::string name = cct::name_of(op);
  const uint64_t site = calls_ <= kCallsLocated ? site_of_call(is_users(op_)) : 0;
  if (site != 0) {
    const uint64_t call = absl::HashOf(name, site);
    features_.insert({call, absl::HashOf(std::exchange(last_, call), call)});
  }
  std::optional<Unobserved> inside;
  if (!is_users(name) && (name != op_ || depth_ > 0)) inside.emplace();
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  try {
    proceed();
  } catch (...) {
    libtorch_threw_ = !is_users(name) && (site == 0 || !is_users(op_));
    throw;
  }
}

}  // namespace cct::search
