#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <ostream>

#include "core/checks.h"
#include "report/formats.h"
#include "report/json_writer.h"
#include "report/locations.h"
#include "report/problems.h"
#include "report/text.h"

namespace cct {
namespace {

// The checks' rules, the verdicts that stand in for a rule, and any others that the results name.
class RuleTable {
 public:
  RuleTable() : rules_(all_rules()) {
    add("unexpected_pass", "An expected failure no longer happens.");
    add("error", "The plain run throws: the sample or the operator is broken.");
    add("crash", "The process died during the check.");
    add("timeout", "The check did not finish in time.");
  }

  size_t index_of(const std::string& name) { return add(name, name); }
  const std::vector<Check::Rule>& rules() const { return rules_; }

 private:
  size_t add(const std::string& name, const std::string& description) {
    const size_t index = std::ranges::find(rules_, name, &Check::Rule::name) - rules_.begin();
    if (index == rules_.size()) rules_.push_back({.name = name, .description = description});
    return index;
  }

  std::vector<Check::Rule> rules_;
};

std::string uri_of(const std::string& file) {
  const std::string path = relative_source_path(file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : path) {
    if (absl::ascii_isalnum(byte) ||
        std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos) {
      uri += static_cast<char>(byte);
    } else {
      absl::StrAppendFormat(&uri, "%%%02X", byte);
    }
  }
  return uri;
}

// In a SARIF message, brackets make links and braces make placeholders.
void write_message(std::string_view key, std::string_view text, JsonWriter& json) {
  const std::string escaped = absl::StrReplaceAll(text, {{"](", "]\\("}, {"{", "{{"}, {"}", "}}"}});
  json.key(key).begin_object().field("text", escaped).end_object();
}

void write_location(const Frame* frame, std::string_view name, JsonWriter& json) {
  json.begin_object();
  if (frame != nullptr && !frame->file.empty()) {
    json.key("physicalLocation").begin_object();
    json.key("artifactLocation").begin_object().field("uri", uri_of(frame->file)).end_object();
    if (frame->line > 0) {
      json.key("region").begin_object().field("startLine", frame->line).end_object();
    }
    json.end_object();
  }
  json.key("logicalLocations").begin_array();
  json.begin_object().field("fullyQualifiedName", name).field("kind", "function").end_object();
  json.end_array().end_object();
}

void write_stack(std::string_view title, const std::vector<Frame>& frames, JsonWriter& json) {
  if (frames.empty()) return;
  write_message("message", title, json.begin_object());
  json.key("frames").begin_array();
  for (const Frame& frame : frames) {
    write_location(&frame, frame.function, json.begin_object().key("location"));
    json.end_object();
  }
  json.end_array().end_object();
}

void write_details(const Finding& finding, JsonWriter& json) {
  json.key("stacks").begin_array();
  write_stack("The offending call", finding.frames, json);
  for (const Note& note : finding.notes) write_stack(note.text, note.frames, json);
  json.end_array();
  if (finding.expected.empty()) return;
  json.key("suppressions").begin_array().begin_object();
  json.field("kind", "external").field("justification", finding.expected);
  json.end_object().end_array();
}

void write_problem(const Result& result, const Problem& problem, RuleTable& rules,
                   JsonWriter& json) {
  const Finding* finding = problem.finding;
  json.new_line()
      .begin_object()
      .field("ruleId", problem.rule)
      .field("ruleIndex", rules.index_of(problem.rule))
      .field("level", problem.expected() ? "note" : "error");
  write_message("message", problem.text, json);
  json.key("locations").begin_array();
  write_location(finding == nullptr ? nullptr : source_frame(*finding), result.op, json);
  json.end_array();
  if (finding != nullptr) write_details(*finding, json);
  // No line numbers, so that an alert is still the same one after an edit above it.
  std::vector<std::string_view> identity = {result.name, result.check, problem.rule};
  if (finding != nullptr) identity.insert(identity.end(), {finding->at, finding->node});
  json.key("partialFingerprints").begin_object();
  json.field("cct/v1", absl::StrJoin(identity, "|")).end_object().end_object();
}

void write_tool(const RuleTable& rules, JsonWriter& json) {
  json.key("tool").begin_object().key("driver").begin_object().field("name", "cct");
  json.key("rules").begin_array();
  for (const Check::Rule& rule : rules.rules()) {
    json.new_line().begin_object().field("id", rule.name);
    write_message("shortDescription", rule.description, json);
    json.end_object();
  }
  json.end_array().end_object().end_object();
}

void write_invocation(const Report& report, JsonWriter& json) {
  std::vector<std::string> errors = report.input_errors;
  if (!report.complete) errors.emplace_back(kInterrupted);
  json.key("invocations").begin_array().begin_object();
  json.field("executionSuccessful", errors.empty());
  json.key("toolExecutionNotifications").begin_array();
  for (const std::string& error : errors) {
    write_message("message", error, json.begin_object().field("level", "error"));
    json.end_object();
  }
  json.end_array().end_object().end_array();
}

}  // namespace

void write_sarif(const Report& report, std::ostream& out) {
  RuleTable rules;
  JsonWriter json;
  json.begin_object()
      .field("version", "2.1.0")
      .field("$schema", "https://json.schemastore.org/sarif-2.1.0.json");
  json.key("runs").begin_array().begin_object().key("results").begin_array();
  for (const Result& result : report.results) {
    for (const Problem& problem : problems_of(result)) write_problem(result, problem, rules, json);
    json.flush(out);
  }
  json.end_array();
  write_tool(rules, json);
  write_invocation(report, json);
  json.key("properties").begin_object();
  json.field("torch", report.torch).field("seed", report.seed).end_object();
  json.end_object().end_array().end_object().flush(out);
  out << '\n';
}

}  // namespace cct
