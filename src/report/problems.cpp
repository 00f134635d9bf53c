#include "report/problems.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "report/text.h"

namespace cct {

std::vector<Problem> problems_of(const Result& result) {
  std::vector<Problem> problems;
  const bool failed = is_failure(result.verdict);
  if (!failed && result.verdict != Verdict::ExpectedFailure) return problems;
  const auto text = [&](std::string_view details) {
    return absl::StrCat(printable(result.name.empty() ? result.op : result.name), ", ",
                        printable(result.check), ": ", details);
  };
  const std::string reason = printable(result.reason);
  for (const Finding& finding : result.findings) {
    const std::string details = format_finding(result, finding);
    problems.push_back({.rule = finding.rule,
                        .text = text(absl::StrCat(reason, reason.empty() ? "" : "\n", details)),
                        .finding = &finding});
  }
  if (failed && std::ranges::all_of(problems, &Problem::expected)) {
    const std::string verdict(to_string(result.verdict));
    problems.push_back({.rule = verdict, .text = text(reason.empty() ? verdict : reason)});
  }
  return problems;
}

}  // namespace cct
