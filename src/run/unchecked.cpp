#include "run/unchecked.h"

#include <absl/strings/str_cat.h>

#include "run/run_case.h"
#include "sample/expand.h"

namespace cct {

void add_if_unchecked(const std::string& op, const OpInfo* entry, const Check& check,
                      const Options& options, std::vector<Result>& results) {
  // The entry itself says that it cannot run here.
  if (entry != nullptr &&
      !(unavailable_reason(*entry).empty() && may_run_on_device(*entry, check, options))) {
    return;
  }
  const std::string name = check.name();
  Result* telling = nullptr;  // A doubt says more than a refusal does.
  for (Result& result : results) {
    if (result.check != name) continue;
    if (result.verdict == Verdict::Inconclusive) {
      if (telling == nullptr || telling->verdict != Verdict::Inconclusive) telling = &result;
    } else if (result.verdict != Verdict::NotApplicable) {
      return;
    } else if (telling == nullptr && check.always_applies(options)) {
      telling = &result;
    }
  }
  if (telling == nullptr) return;
  if (telling->name == op) {
    telling->verdict = Verdict::Unchecked;
    return;
  }
  results.push_back({.name = op,
                     .op = op,
                     .check = name,
                     .verdict = Verdict::Unchecked,
                     .reason = absl::StrCat("it concluded nothing on any sample. On ",
                                            telling->name, ": ", telling->reason)});
}

}  // namespace cct
