#include "report/problems.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/text.h"
#include "report/text.h"
#include "subject/severity.h"

namespace cct {

std::string_view Problem::rule() const {
  return finding == nullptr ? to_string(result->verdict) : finding->rule;
}

bool Problem::is_fragile() const { return finding != nullptr && cct::is_fragile(*finding); }

std::vector<Problem> problems_of(const Result& result) {
  std::vector<Problem> problems;
  if (!is_failure(result.verdict)) return problems;
  for (const Finding& finding : result.findings) {
    if (finding.expected.empty()) problems.push_back({&result, &finding});
  }
  if (problems.empty()) problems.push_back({&result});
  return problems;
}

std::string describe_problem(const Problem& problem) {
  const Result& result = *problem.result;
  std::vector<std::string> details;
  if (!result.reason.empty()) details.push_back(printable(result.reason));
  if (problem.finding != nullptr) details.push_back(format_finding(result, *problem.finding));
  if (details.empty()) details.emplace_back(problem.rule());
  return absl::StrCat(printable(result.name.empty() ? result.op : result.name), ", ",
                      printable(result.check), ": ", absl::StrJoin(details, "\n"));
}

}  // namespace cct
