#include "exec/breadcrumbs.h"

#include <utility>

namespace cct {
namespace {

Breadcrumbs* current_crumbs = nullptr;
thread_local std::function<std::optional<Result>()> describe_interruption;

template <size_t Size>
void store(std::array<char, Size>& field, std::string_view text) {
  field.at(text.copy(field.data(), Size - 1)) = '\0';
}

}  // namespace

void leave_breadcrumbs_in(Breadcrumbs* crumbs) { current_crumbs = crumbs; }

void leave_breadcrumb(std::string_view phase, std::string_view permutation) {
  if (current_crumbs == nullptr) return;
  store(current_crumbs->phase, phase);
  store(current_crumbs->permutation, permutation);
}

PinnedBreadcrumb::PinnedBreadcrumb(std::string_view phase) {
  leave_breadcrumb(phase);
  crumbs_ = std::exchange(current_crumbs, nullptr);
}

PinnedBreadcrumb::~PinnedBreadcrumb() { current_crumbs = crumbs_; }

std::optional<Result> interrupted_result() {
  return describe_interruption ? describe_interruption() : std::nullopt;
}

InterruptionScope::InterruptionScope(std::function<std::optional<Result>()> describe)
    : outer_(std::exchange(describe_interruption, std::move(describe))) {}

InterruptionScope::~InterruptionScope() { describe_interruption = std::move(outer_); }

}  // namespace cct
