#include "report/raw_kernels.h"

#include <absl/strings/strip.h>

#include "base/text.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

// The class whose forward or backward is nearest on the stack.
std::string function_of(const Finding& finding) {
  for (const Frame& frame : finding.frames) {
    for (const std::string_view method : {".forward", ".backward", "::forward", "::backward"}) {
      std::string_view name = frame.function;
      if (absl::ConsumeSuffix(&name, method)) return std::string(name);
    }
  }
  return "";
}

bool is_consequence(const Finding& finding) {
  return matches_any("data_ptr,vmap_throws", finding.rule) ||
         (finding.rule.starts_with("layout_") && matches_any("When * lazily *", finding.message));
}

}  // namespace

RawKernels::RawKernels(std::span<const Result> results) {
  for (const Result& result : results) {
    for (const Problem& problem : problems_of(result)) {
      if (problem.rule() != rules::kDataPtr) continue;
      const std::string function = function_of(*problem.finding);
      if (!function.empty()) by_subject_[result.op].insert(function);
    }
  }
}

std::string RawKernels::behind(const Problem& problem) const {
  const auto found = by_subject_.find(problem.result->op);
  if (found == by_subject_.end() || problem.finding == nullptr ||
      !is_consequence(*problem.finding)) {
    return "";
  }
  const std::set<std::string>& functions = found->second;
  std::string own = function_of(*problem.finding);
  if (functions.contains(own)) return own;
  // A wrong result is met where it is returned, which may be far from the kernel.
  return problem.rule() != rules::kDataPtr && functions.size() == 1 ? *functions.begin() : "";
}

}  // namespace cct
