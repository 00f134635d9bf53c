#include "run/unchecked.h"

#include <absl/strings/str_cat.h>

#include "run/run_case.h"
#include "sample/expand.h"
#include "search/sketch_name.h"

namespace cct {
namespace {

// The result that best says why, if the check concluded nothing on those that `counts`.
Result* first_unconcluded(std::vector<Result>& results, const Check& check, const Options& options,
                          c10::function_ref<bool(const Result&)> counts) {
  const std::string name = check.name();
  Result* telling = nullptr;  // A doubt says more than a refusal does.
  for (Result& result : results) {
    if (result.check != name || !counts(result)) continue;
    if (result.verdict == Verdict::Inconclusive) {
      if (telling == nullptr || telling->verdict != Verdict::Inconclusive) telling = &result;
    } else if (result.verdict != Verdict::NotApplicable) {
      return nullptr;
    } else if (telling == nullptr && check.always_applies(options)) {
      telling = &result;
    }
  }
  return telling;
}

}  // namespace

void add_if_unchecked(const std::string& op, const OpInfo* entry, const Check& check,
                      const Options& options, std::vector<Result>& results) {
  // The entry itself says that it cannot run here.
  if (entry != nullptr &&
      !(unavailable_reason(*entry).empty() && may_run_on_device(*entry, check, options))) {
    return;
  }
  const std::string name = check.name();
  Result* telling = first_unconcluded(results, check, options, [](const Result&) { return true; });
  std::string among = "any sample";
  // One dtype says nothing of another. But nobody asked for the dtype of a guess.
  for (size_t i = 0; i < results.size() && telling == nullptr; ++i) {
    const Result& doubt = results[i];
    if (doubt.check != name || doubt.verdict != Verdict::Inconclusive ||
        search::guess_in(doubt.name, op))
      continue;
    telling = first_unconcluded(results, check, options,
                                [&](const Result& each) { return each.dtype == doubt.dtype; });
    among = "any sample in " + doubt.dtype;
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
                     .reason = absl::StrCat("it concluded nothing on ", among, ". On ",
                                            telling->name, ": ", telling->reason)});
}

}  // namespace cct
