// Writes the lines that would excuse a run's failures.
#include <map>
#include <set>

#include "base/json.h"
#include "run/expectations/expectations.h"
#include "search/sketch_name.h"
#include "subject/settings.h"

namespace cct {
namespace {

// Failures that agree in these share a line.
struct LineKey {
  std::string op{};
  std::string check{};
  std::string rule{};
  std::string at{};
  std::string node{};
  std::string reason{};  // Empty until someone has given one.

  auto operator<=>(const LineKey&) const = default;
};

struct Evidence {
  std::string message{};
  std::set<std::string> cases{};
};

// What keeps the result from passing. A run that did not finish is one cause, whatever it found.
std::vector<Finding> failures_of(const Result& result) {
  if (result.verdict == Verdict::Violation || result.verdict == Verdict::ExpectedFailure) {
    return result.findings;
  }
  if (!is_failure(result.verdict) || result.verdict == Verdict::UnexpectedPass) return {};
  return {{.rule = std::string(to_string(result.verdict)), .message = result.reason}};
}

Json draft_line(const LineKey& key, const Evidence& evidence, const ExpectationScope& scope) {
  Json line = json_object("op", key.op, "check", key.check);
  if (scope.moves_samples || (key.check == "device" && !scope.device.empty()))
    put(line, "device", scope.device);
  const bool has_compiler =
      key.check == "compiled" || (key.check == "stages" && scope.compiler != compiler_name_of({}));
  if (has_compiler && !scope.compiler.empty()) put(line, "compiler", scope.compiler);
  put(line, "rule", key.rule);
  if (!key.at.empty()) put(line, "at", key.at);
  if (!key.node.empty()) put(line, "node", key.node);
  put(line, "reason",
      key.reason.empty() ? "TODO: give the cause. " + evidence.message : key.reason);
  // That verdict is on the operator, and any case that concludes something mends it.
  if (key.rule != to_string(Verdict::Unchecked)) {
    put(line, "case", evidence.cases);
  }
  return line;
}

}  // namespace

std::string draft_expectations(const std::vector<Result>& results, const ExpectationScope& scope) {
  std::map<LineKey, Evidence> lines;
  for (const Result& result : results) {
    for (const Finding& finding : failures_of(result)) {
      const OpInfo* entry = Registry::global().find(result.entry);
      if (entry != nullptr && std::ranges::count(entry->expected_failures, finding.expected,
                                                 &ExpectedFailure::reason) > 0) {
        continue;
      }
      Evidence& evidence = lines[{entry != nullptr ? entry->name : result.op, result.check,
                                  finding.rule, finding.at, finding.node, finding.expected}];
      if (evidence.cases.empty()) evidence.message = finding.message;
      // Another seed, or a change to the operator, gives other guesses that show the same cause.
      const bool is_guess = search::guess_in(result.name, result.op).has_value();
      evidence.cases.insert(is_guess ? absl::StrCat(result.op, "/", search::kGuess, "*")
                                     : result.name);
    }
  }
  std::string text;
  for (const auto& [key, evidence] : lines) {
    absl::StrAppend(&text, to_line(draft_line(key, evidence, scope)), "\n");
  }
  return text;
}

}  // namespace cct
