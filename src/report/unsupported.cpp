#include "report/unsupported.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "report/text_parts.h"

namespace cct {
namespace {

constexpr size_t kUnsupportedShown = 20;

}  // namespace

std::string format_unsupported(const Report& report) {
  std::map<std::string, std::set<std::string_view>> needed_by;
  std::set<std::string_view> working;
  for (const Result& result : report.results) {
    for (const std::string& op : result.unsupported) needed_by[op].insert(result.op);
    if (result.verdict == Verdict::Pass && !contains(result.unsupported, result.op))
      working.insert(result.op);
  }
  if (needed_by.empty()) return "";
  std::vector<std::string> ops = names_of(std::views::keys(needed_by));
  std::ranges::stable_sort(ops, std::greater(), [&](auto& op) { return needed_by[op].size(); });
  std::string out = absl::StrCat("The class does not support ",
                                 counted(std::ssize(ops), "operator"), ". Most needed first:\n");
  for (const std::string& op : ops | std::views::take(kUnsupportedShown)) {
    absl::StrAppendFormat(&out, "%8d  %s%s\n", needed_by[op].size(), one_line(op),
                          working.contains(op) ? " (on some arguments)" : "");
  }
  if (ops.size() > kUnsupportedShown)
    absl::StrAppend(&out, "          and ", ops.size() - kUnsupportedShown,
                    " more (--json has every one)\n");
  return out;
}

}  // namespace cct
