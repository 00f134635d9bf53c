#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <ostream>

#include "base/json.h"
#include "report/formats.h"
#include "report/html_page.h"
#include "report/locations.h"
#include "report/summary.h"
#include "report/text.h"
#include "subject/severity.h"

namespace cct {
namespace {

// An array and not an object, which would make the page twice the size.
Json row_of(const Result& result) {
  Json row = json_array(result.name, result.op, result.check, to_string(result.verdict),
                        result.permutations, result.exhaustive, printable(result.reason));
  if (result.findings.empty()) return row;
  append(row, result.slots, to_json(result.findings, [&](const Finding& finding) {
           return json_object("rule", finding.rule, "text", format_finding(result, finding),
                              "expected", !finding.expected.empty(), "failing", finding.failing,
                              "examples", finding.examples);
         }));
  return row;
}

// The source line, or else the operator.
std::string place_of(const Problem& problem) {
  const Frame* frame = problem.finding == nullptr ? nullptr : source_frame(*problem.finding);
  if (frame == nullptr) return problem.result->op;
  return absl::StrCat(relative_source_path(frame->file), ":", frame->line);
}

Json row_of(const Cause& cause, const Report& report) {
  const auto number = [&](const Problem& problem) {
    return problem.result - report.results.data();
  };
  return json_object("rule", cause.example().rule(), "severity",
                     cause.is_fragile() ? kFragile : kWrong, "place", place_of(cause.example()),
                     "text", format_cause(cause), "results", to_json(cause.problems, number));
}

}  // namespace

void write_html(const Report& report, std::ostream& out) {
  std::vector<std::string> warnings = report.input_errors;
  if (!report.complete) warnings.emplace(warnings.begin(), kInterrupted);
  // The seed as text, since JavaScript's numbers have only 53 bits.
  Json head = json_object("torch", report.torch, "seed", std::to_string(report.seed));
  put(head, "shard", report.shard.index, "shards", report.shard.count);
  put(head, "checks", checks_of(report.results), "warnings", warnings);
  put(head, "causes", to_json(causes_of(report.results), [&](const Cause& cause) {
        return row_of(cause, report);
      }));
  out << kHtmlBeforeData;
  write_with_lines(
      head, "results", report.results.size(), [&](size_t i) { return row_of(report.results[i]); },
      // No '<' may reach the page inside its data, or a name could end the script element.
      [&](std::string_view text) { out << absl::StrReplaceAll(text, {{"<", "\\u003c"}}); });
  out << kHtmlAfterData;
}

}  // namespace cct
