#include "report/json.h"

#include <ostream>
#include <set>

#include "report/json_writer.h"
#include "report/repository.h"

namespace cct {
namespace {

void write_frames(const std::vector<Frame>& frames, JsonWriter& json) {
  json.key("frames").begin_array();
  for (const Frame& frame : frames) {
    json.begin_object().field("function", frame.function).field_unless_empty("file", frame.file);
    if (frame.line != 0) json.field("line", frame.line);
    json.field_unless_empty("source", frame.source).end_object();
  }
  json.end_array();
}

void write_finding(const Finding& finding, JsonWriter& json) {
  json.begin_object()
      .field("rule", finding.rule)
      .field("message", finding.message)
      .field("wrapped", finding.wrapped)
      .field("plain", finding.plain)
      .field("at", finding.at)
      .field("phase", finding.phase)
      .field("node", finding.node)
      .field("only_under_mode", finding.only_under_mode)
      .field("failing", finding.failing)
      .field("examples", finding.examples);
  write_frames(finding.frames, json);
  json.key("notes").begin_array();
  for (const Note& note : finding.notes) {
    json.begin_object().field("text", note.text);
    write_frames(note.frames, json);
    json.end_object();
  }
  json.end_array()
      .field_unless_empty("fix", finding.fix)
      .field_unless_empty("rerun", finding.rerun)
      .field_unless_empty("expected", finding.expected)
      .end_object();
}

void write_result(const Result& result, bool with_time, JsonWriter& json) {
  json.begin_object()
      .field("name", result.name)
      .field("op", result.op)
      .field("check", result.check)
      .field("verdict", to_string(result.verdict))
      .field_unless_empty("reason", result.reason)
      .field("permutations", result.permutations)
      .field("exhaustive", result.exhaustive);
  if (result.left_out != 0) json.field("left_out", result.left_out);
  if (with_time && result.seconds > 0) json.field("seconds", result.seconds);
  json.field_unless_empty("slots", result.slots).field_unless_empty("operators", result.operators);
  json.key("findings").begin_array();
  for (const Finding& finding : result.findings) write_finding(finding, json);
  json.end_array().end_object();
}

void write_registrations(const Report& report, JsonWriter& json) {
  std::set<std::string> failing;
  for (const Result& result : report.results) {
    if (is_failure(result.verdict)) failing.insert(result.op);
  }
  Repository repository(report);
  json.key("registrations").begin_object();
  for (const std::string& op : failing) {
    if (const auto& place = repository.registration_of(op)) {
      json.key(op)
          .begin_object()
          .field("file", place->file)
          .field("line", place->line)
          .end_object();
    }
  }
  json.end_object();
}

}  // namespace

std::string result_to_json(const Result& result) {
  JsonWriter json;
  write_result(result, /*with_time=*/true, json);
  return json.take();
}

void write_json(const Report& report, std::ostream& out) {
  JsonWriter json;
  json.begin_object()
      .field("format", kReportFormat)
      .field("torch", report.torch)
      .field("seed", report.seed)
      .field("complete", report.complete)
      .field("selection", report.selection);
  json.key("shard").begin_object();
  json.field("index", report.shard.index).field("count", report.shard.count).end_object();
  write_registrations(report, json.field("input_errors", report.input_errors));
  json.key("results").begin_array();
  // A whole run's report is the same each time. A shard's keeps the times for the merged JUnit.
  const bool with_time = report.shard.count > 1;
  for (const Result& result : report.results) {
    write_result(result, with_time, json.new_line());
    json.flush(out);
  }
  json.end_array().end_object().flush(out);
  out << '\n';
}

}  // namespace cct
