// Writes the lines that would excuse a run's failures.
#include <absl/strings/ascii.h>

#include <map>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "run/expectations/expectations.h"
#include "search/sketch_name.h"
#include "subject/checks.h"
#include "subject/codec.h"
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
  std::string phase{};
  std::string message{};  // A glob.
  std::string reason{};   // Empty until someone has given one.

  auto operator<=>(const LineKey&) const = default;
};

struct Showings {
  std::string message{};
  std::set<std::string> cases{};
  bool has_guesses = false;  // `cases` has them as one glob.
};

// Only its words tell one exception from another. Its numbers change with the sample.
std::string message_glob(const Finding& finding) {
  constexpr size_t kLongest = 120;
  // Wrong sizes are another fault than wrong strides, which are judged only if the sizes agree.
  if (finding.message.find(" has strides ") != std::string::npos) return "* has strides *";
  if (!matches_any("error,*throws*", finding.rule)) return "";
  const size_t thrown = finding.message.find(": ");
  std::string glob = "*";
  const std::string words =
      finding.message.substr(thrown == std::string::npos ? 0 : thrown + 2, kLongest);
  for (const char c : words) {
    const bool is_plain = absl::ascii_isalpha(c) || c == '_' || (c == ' ' && glob.back() != '*');
    if (is_plain || glob.back() != '*') glob += is_plain ? c : '*';
  }
  return glob.back() == '*' ? glob : glob + "*";
}

// The guesses that pass the check. A failure there would be another fault.
std::set<std::string> sound_guesses(const LineKey& key, const Showings& showings,
                                    const std::vector<Result>& results) {
  std::set<std::string> names;
  for (const Result& result : results) {
    if (result.verdict == Verdict::Pass && result.op == key.op && result.check == key.check &&
        showings.has_guesses && search::guess_in(result.name, result.op)) {
      names.insert(result.name);
    }
  }
  return names;
}

// What keeps the result from passing. A run that did not finish is one cause, whatever it found.
std::vector<Finding> failures_of(const Result& result) {
  if (result.verdict == Verdict::Violation || result.verdict == Verdict::ExpectedFailure) {
    return result.findings;
  }
  if (!is_failure(result.verdict) || result.verdict == Verdict::UnexpectedPass) return {};
  return {{.rule = std::string(to_string(result.verdict)), .message = result.reason}};
}

Json draft_line(const LineKey& key, const Showings& showings, const ExpectationScope& scope,
                const std::vector<Result>& results) {
  Json line = json_object("op", key.op, "check", key.check);
  if (scope.moves_samples || (key.check == kDeviceCheck && !scope.device.empty()))
    put(line, "device", scope.device);
  const bool has_compiler =
      key.check == "compiled" || (key.check == "stages" && scope.compiler != compiler_name_of({}));
  if (has_compiler && !scope.compiler.empty()) put(line, "compiler", scope.compiler);
  put(line, "rule", key.rule);
  if (!key.at.empty()) put(line, "at", key.at);
  if (!key.node.empty()) put(line, "node", key.node);
  if (!key.phase.empty()) put(line, "phase", key.phase);
  if (!key.message.empty()) put(line, "message", key.message);
  put(line, "reason",
      key.reason.empty() ? "TODO: give the cause. " + showings.message : key.reason);
  // That verdict is on the operator, and any case that concludes something mends it.
  if (key.rule != to_string(Verdict::Unchecked)) {
    put(line, "case", showings.cases);
  }
  if (const auto sound = sound_guesses(key, showings, results); !sound.empty())
    put(line, "except", sound);
  return line;
}

}  // namespace

std::string draft_expectations(const std::vector<Result>& results, const ExpectationScope& scope) {
  std::map<LineKey, Showings> lines;
  for (const Result& result : results) {
    for (const Finding& finding : failures_of(result)) {
      const OpInfo* entry = Registry::global().find(result.entry);
      if (entry != nullptr && std::ranges::count(entry->expected_failures, finding.expected,
                                                 &ExpectedFailure::reason) > 0) {
        continue;
      }
      // A worker's death has a note of what it was doing there.
      const std::string phase = parse_verdict(finding.rule) ? "" : finding.phase;
      Showings& showings =
          lines[{entry != nullptr ? entry->name : result.op, result.check, finding.rule, finding.at,
                 finding.node, phase, message_glob(finding), finding.expected}];
      if (showings.cases.empty()) showings.message = finding.message;
      // Another seed, or a change to the operator, gives other guesses that show the same cause.
      const bool is_guess = search::guess_in(result.name, result.op).has_value();
      showings.has_guesses = showings.has_guesses || is_guess;
      showings.cases.insert(is_guess
                                ? absl::StrCat(result.op, "/",
                                               search::base_of(result.sample) == search::kExample
                                                   ? search::kExample
                                                   : search::kGuess,
                                               "*")
                                : result.name);
    }
  }
  std::string text;
  for (const auto& [key, showings] : lines) {
    absl::StrAppend(&text, to_line(draft_line(key, showings, scope, results)), "\n");
  }
  return text;
}

}  // namespace cct
