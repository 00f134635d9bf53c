// Weak definitions of what is declared and not yet written, so that programs link meanwhile.
#include "sample/propose.h"

namespace cct {

[[gnu::weak]] Proposal propose(const SubjectPtr&, uint64_t, const std::set<size_t>&,
                               absl::FunctionRef<void(size_t)>) {
  return {.reason = "guessing is not implemented"};
}
[[gnu::weak]] Case guessed_case(const SubjectPtr&, size_t, uint64_t) { return {}; }
[[gnu::weak]] std::string case_template(const c10::FunctionSchema&) { return ""; }

}  // namespace cct
