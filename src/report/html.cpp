#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <ostream>

#include "report/formats.h"
#include "report/html_page.h"
#include "report/json_writer.h"
#include "report/locations.h"
#include "report/summary.h"
#include "report/text.h"

namespace cct {
namespace {

// No '<' may reach the page inside its data, or a name could end the script element.
void flush(JsonWriter& json, std::ostream& out) {
  out << absl::StrReplaceAll(json.take(), {{"<", "\\u003c"}});
}

void write_finding(const Result& result, const Finding& finding, JsonWriter& json) {
  json.begin_object()
      .field("rule", finding.rule)
      .field("text", format_finding(result, finding))
      .field("expected", !finding.expected.empty())
      .field("failing", finding.failing)
      .field("examples", finding.examples)
      .end_object();
}

// An array and not an object, which would make the page twice the size.
void write_result(const Result& result, JsonWriter& json) {
  json.new_line()
      .begin_array()
      .value(result.name)
      .value(result.op)
      .value(result.check)
      .value(to_string(result.verdict))
      .value(result.permutations)
      .value(result.exhaustive)
      .value(printable(result.reason));
  if (!result.findings.empty()) {
    json.value(result.slots).begin_array();
    for (const Finding& finding : result.findings) write_finding(result, finding, json);
    json.end_array();
  }
  json.end_array();
}

// The source line, or else the operator.
std::string place_of(const Problem& problem) {
  const Frame* frame = problem.finding == nullptr ? nullptr : source_frame(*problem.finding);
  if (frame == nullptr) return problem.result->op;
  return absl::StrCat(relative_source_path(frame->file), ":", frame->line);
}

void write_cause(const Report& report, const Cause& cause, JsonWriter& json) {
  json.new_line()
      .begin_object()
      .field("rule", cause.example().rule())
      .field("place", place_of(cause.example()))
      .field("text", format_cause(cause));
  json.key("results").begin_array();
  for (const Problem& problem : cause.problems) json.value(problem.result - report.results.data());
  json.end_array().end_object();
}

}  // namespace

void write_html(const Report& report, std::ostream& out) {
  std::vector<std::string> warnings = report.input_errors;
  if (!report.complete) warnings.emplace(warnings.begin(), kInterrupted);
  out << kHtmlBeforeData;
  JsonWriter json;
  json.begin_object()
      .field("torch", report.torch)
      .field("seed", std::to_string(report.seed))  // JavaScript's numbers have only 53 bits.
      .field("shard", report.shard.index)
      .field("shards", report.shard.count)
      .field("checks", checks_of(report.results))
      .field("warnings", warnings);
  json.key("results").begin_array();
  for (const Result& result : report.results) {
    write_result(result, json);
    flush(json, out);
  }
  json.end_array().key("causes").begin_array();
  for (const Cause& cause : causes_of(report.results)) {
    write_cause(report, cause, json);
    flush(json, out);
  }
  flush(json.end_array().end_object(), out);
  out << kHtmlAfterData;
}

}  // namespace cct
