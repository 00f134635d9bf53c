#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <ostream>

#include "core/checks.h"
#include "core/random.h"
#include "report/causes.h"
#include "report/formats.h"
#include "report/json_writer.h"
#include "report/repository.h"
#include "report/text.h"

namespace cct {
namespace {

// GitHub refuses a file with more.
constexpr size_t kMostResults = 25'000;

// The checks' rules, the verdicts that stand in for a rule, and any others that the results name.
class RuleTable {
 public:
  RuleTable() : rules_(all_rules()) {
    add("unexpected_pass", "An expected failure no longer happens.");
    add("error", "The plain run throws: the sample or the operator is broken.");
    add("crash", "The process died during the check.");
    add("timeout", "The check did not finish in time.");
    add("unchecked", "The operator has no sample, or the check concluded nothing on any.");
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

std::string uri_of(std::string_view path) {
  std::string uri;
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

void write_location(const std::optional<SourceLine>& place, std::string_view name,
                    JsonWriter& json) {
  json.begin_object();
  if (place) {
    json.key("physicalLocation").begin_object();
    json.key("artifactLocation").begin_object().field("uri", uri_of(place->file)).end_object();
    json.key("region").begin_object().field("startLine", place->line).end_object().end_object();
  }
  json.key("logicalLocations").begin_array();
  json.begin_object().field("fullyQualifiedName", name).field("kind", "function").end_object();
  json.end_array().end_object();
}

void write_stacks(const Finding& finding, const Repository& repository, JsonWriter& json) {
  const auto write_stack = [&](std::string_view title, const std::vector<Frame>& frames) {
    if (frames.empty()) return;
    write_message("message", title, json.begin_object());
    json.key("frames").begin_array();
    for (const Frame& frame : frames) {
      write_location(repository.line_of(frame), frame.function,
                     json.begin_object().key("location"));
      json.end_object();
    }
    json.end_array().end_object();
  };
  json.key("stacks").begin_array();
  write_stack("The offending call", finding.frames);
  for (const Note& note : finding.notes) write_stack(note.text, note.frames);
  json.end_array();
}

void write_fingerprints(const Problem& problem, const Cause& cause, bool has_own_line,
                        JsonWriter& json) {
  // No line numbers, so that a result is still the same one after an edit above it.
  std::vector<std::string_view> identity = {problem.result->name, problem.result->check,
                                            problem.rule()};
  if (const Finding* finding = problem.finding) {
    identity.insert(identity.end(), {finding->at, finding->node});
  }
  json.key("partialFingerprints").begin_object().field("cct/v1", absl::StrJoin(identity, "|"));
  // GitHub tells alerts apart by this alone. Left to hash a line that only stands in, it would
  // make one alert of unrelated faults.
  if (!has_own_line) {
    json.field("primaryLocationLineHash", absl::StrFormat("%x:1", derive_seed(0, cause.identity)));
  }
  json.end_object();
}

void write_problem(const Problem& problem, const Cause& cause, Repository& repository,
                   RuleTable& rules, JsonWriter& json) {
  std::string text = describe_problem(problem);
  std::optional<SourceLine> place = repository.nearest_line(problem);
  if (!place) {
    // One result without a file fails the whole upload.
    place = repository.last_resort();
    text +=
        "\nNo line of this repository is known for it, so it is listed under " + place->file + ".";
  }
  json.new_line()
      .begin_object()
      .field("ruleId", problem.rule())
      .field("ruleIndex", rules.index_of(std::string(problem.rule())))
      .field("level", "error");
  write_message("message", text, json);
  write_location(place, problem.result->op, json.key("locations").begin_array());
  json.end_array();
  if (problem.finding != nullptr) write_stacks(*problem.finding, repository, json);
  write_fingerprints(problem, cause, repository.own_line(problem).has_value(), json);
  json.end_object();
}

// Returns how many problems there was no room for. Every cause comes once before any comes again,
// since GitHub keeps only some thousands of results.
size_t write_results(const Report& report, RuleTable& rules, JsonWriter& json, std::ostream& out) {
  Repository repository(report);
  size_t count = 0;
  const auto write = [&](const Problem& problem, const Cause& cause) {
    if (++count > kMostResults) return;
    write_problem(problem, cause, repository, rules, json);
    json.flush(out);
  };
  const std::vector<Cause> causes = causes_of(report.results);
  json.key("results").begin_array();
  for (const Cause& cause : causes) write(cause.example(), cause);
  for (const Cause& cause : causes) {
    for (const Problem& repeat : std::span(cause.problems).subspan(1)) write(repeat, cause);
  }
  json.end_array();
  return count - std::min(count, kMostResults);
}

void write_tool(const RuleTable& rules, JsonWriter& json) {
  json.key("tool").begin_object().key("driver").begin_object().field("name", "cct");
  json.key("rules").begin_array();
  for (const Check::Rule& rule : rules.rules()) {
    json.new_line().begin_object().field("id", rule.name);
    for (const char* key : {"shortDescription", "fullDescription", "help"}) {
      write_message(key, rule.description, json);
    }
    json.end_object();
  }
  json.end_array().end_object().end_object();
}

void write_invocation(const Report& report, size_t left_out, JsonWriter& json) {
  std::vector<std::string> errors = report.input_errors;
  if (!report.complete) errors.emplace_back(kInterrupted);
  json.key("invocations").begin_array().begin_object();
  json.field("executionSuccessful", errors.empty());
  json.key("toolExecutionNotifications").begin_array();
  const auto notify = [&](std::string_view level, std::string_view text) {
    write_message("message", text, json.begin_object().field("level", level));
    json.end_object();
  };
  for (const std::string& error : errors) notify("error", error);
  if (left_out > 0) {
    notify("warning", absl::StrFormat("GitHub takes %d results, so this file leaves out %d. "
                                      "--json has every one.",
                                      kMostResults, left_out));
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
  json.key("runs").begin_array().begin_object();
  const size_t left_out = write_results(report, rules, json, out);
  write_tool(rules, json);
  write_invocation(report, left_out, json);
  json.key("properties").begin_object();
  json.field("torch", report.torch).field("seed", report.seed).end_object();
  json.end_object().end_array().end_object().flush(out);
  out << '\n';
}

}  // namespace cct
