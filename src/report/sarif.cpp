#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <ostream>

#include "base/json.h"
#include "base/random.h"
#include "report/causes.h"
#include "report/formats.h"
#include "report/repository.h"
#include "report/text.h"
#include "subject/checks.h"
#include "subject/rule_book.h"

namespace cct {
namespace {

// GitHub refuses a file with more.
constexpr size_t kMostResults = 25'000;

// The checks' rules, the verdicts that stand in for a rule, and any others that the results name.
class RuleTable {
 public:
  RuleTable() : rules_(all_rules()) {
    for (const RuleEntry& entry : rule_book()) add(entry.name, entry.summary);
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
Json message(std::string_view text) {
  return json_object("text", absl::StrReplaceAll(text, {{"](", "]\\("}, {"{", "{{"}, {"}", "}}"}}));
}

Json location(const std::optional<SourceLine>& place, std::string_view name) {
  Json json = json_object();
  if (place) {
    put(json, "physicalLocation",
        json_object("artifactLocation", json_object("uri", uri_of(place->file)), "region",
                    json_object("startLine", place->line)));
  }
  put(json, "logicalLocations",
      json_array(json_object("fullyQualifiedName", name, "kind", "function")));
  return json;
}

Json stacks(const Finding& finding, const Repository& repository) {
  const auto locate = [&](const Frame& frame) {
    return json_object("location", location(repository.line_of(frame), frame.function));
  };
  Json all = json_array();
  const auto add = [&](std::string_view title, const std::vector<Frame>& frames) {
    if (frames.empty()) return;
    append(all, json_object("message", message(title), "frames", to_json(frames, locate)));
  };
  add("The offending call", finding.frames);
  for (const Note& note : finding.notes) add(note.text, note.frames);
  return all;
}

Json fingerprints(const Problem& problem, const Cause& cause, bool has_own_line) {
  // No line numbers, so that a result is still the same one after an edit above it.
  std::vector<std::string_view> identity = {problem.result->name, problem.result->check,
                                            problem.rule()};
  if (const Finding* finding = problem.finding) {
    identity.insert(identity.end(), {finding->at, finding->node});
  }
  Json json = json_object("cct/v1", absl::StrJoin(identity, "|"));
  // GitHub tells alerts apart by this alone. Left to hash a line that only stands in, it would
  // make one alert of unrelated faults.
  if (!has_own_line) {
    put(json, "primaryLocationLineHash", absl::StrFormat("%x:1", derive_seed(0, cause.identity)));
  }
  return json;
}

Json result_of(const Problem& problem, const Cause& cause, Repository& repository,
               RuleTable& rules) {
  std::string text = describe_problem(problem);
  std::optional<SourceLine> place = repository.nearest_line(problem);
  if (!place) {
    // One result without a file fails the whole upload.
    place = repository.last_resort();
    text +=
        "\nNo line of this repository is known for it, so it is listed under " + place->file + ".";
  }
  const std::string rule(problem.rule());
  Json json = json_object("ruleId", rule, "ruleIndex", rules.index_of(rule), "level",
                          cause.is_fragile() ? "warning" : "error");
  put(json, "message", message(text), "locations", json_array(location(place, problem.result->op)));
  if (problem.finding != nullptr) put(json, "stacks", stacks(*problem.finding, repository));
  put(json, "partialFingerprints",
      fingerprints(problem, cause, repository.own_line(problem).has_value()));
  return json;
}

Json tool(const RuleTable& rules) {
  const auto describe = [](const Check::Rule& rule) {
    const auto entry = std::ranges::find(rule_book(), rule.name, &RuleEntry::name);
    const std::string& help = entry == rule_book().end() ? rule.description : entry->text;
    return json_object("id", rule.name, "shortDescription", message(rule.description),
                       "fullDescription", message(rule.description), "help", message(help));
  };
  return json_object("driver",
                     json_object("name", "cct", "rules", to_json(rules.rules(), describe)));
}

Json invocation(const Report& report, size_t left_out) {
  Json notifications = json_array();
  const auto notify = [&](std::string_view level, std::string_view text) {
    append(notifications, json_object("level", level, "message", message(text)));
  };
  for (const std::string& error : report.input_errors) notify("error", error);
  if (!report.complete) notify("error", kInterrupted);
  if (left_out > 0) {
    notify("warning", absl::StrFormat("GitHub takes %d results, so this file leaves out %d. "
                                      "--json has every one.",
                                      kMostResults, left_out));
  }
  return json_object("executionSuccessful", report.complete && report.input_errors.empty(),
                     "toolExecutionNotifications", std::move(notifications));
}

}  // namespace

void write_sarif(const Report& report, std::ostream& out) {
  RuleTable rules;
  Repository repository(report);
  Json results = json_array();
  size_t count = 0;
  const auto add = [&](const Problem& problem, const Cause& cause) {
    if (++count <= kMostResults) append(results, result_of(problem, cause, repository, rules));
  };
  // Every cause comes once before any comes again, since GitHub keeps only some thousands.
  const std::vector<Cause> causes = causes_of(report.results);
  for (const Cause& cause : causes) add(cause.example(), cause);
  for (const Cause& cause : causes) {
    for (const Problem& repeat : std::span(cause.problems).subspan(1)) add(repeat, cause);
  }
  Json run = json_object("tool", tool(rules));
  put(run, "invocations", json_array(invocation(report, count - results.Size())));
  put(run, "properties", json_object("torch", report.torch, "seed", report.seed));
  put(run, "results", std::move(results));
  out << to_line(json_object("version", "2.1.0", "$schema",
                             "https://json.schemastore.org/sarif-2.1.0.json", "runs",
                             json_array(std::move(run))))
      << '\n';
}

}  // namespace cct
