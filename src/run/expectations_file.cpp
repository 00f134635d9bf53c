#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/checks.h"
#include "core/operators.h"
#include "run/expectations.h"
#include "run/target.h"
#include "sample/refusal.h"

namespace cct {
namespace {

using Names = std::vector<std::string>;

// A string of comma-separated patterns, or an array of patterns, as the former.
std::string as_patterns(const Json& json) {
  if (!json.is_array()) return as_nonempty_string(json);
  if (json.empty()) refuse_value("at least one name", json);
  Names patterns;
  for (const Json& item : json) {
    patterns.push_back(as_nonempty_string(item));
    std::ranges::replace(patterns.back(), ',', '?');  // Its own commas separate nothing.
  }
  return absl::StrJoin(patterns, ",");
}

// Patterns that each match one of `known`.
std::string as_known(const Json& json, std::string_view kind, const Names& known,
                     UnknownNames unknown) {
  Names patterns = absl::StrSplit(as_patterns(json), ',');
  for (std::string& pattern : patterns) {
    absl::StripAsciiWhitespace(&pattern);
    if (const auto dtype = kind == "dtype" ? parse_dtype(pattern) : std::nullopt) {
      pattern = dtype_name(*dtype);
    }
    if (unknown == UnknownNames::Refuse &&
        std::ranges::none_of(known, [&](auto& name) { return matches_glob(pattern, name); })) {
      refuse("unknown ", kind, " ", to_line(pattern), ".", did_you_mean(pattern, known));
    }
  }
  return absl::StrJoin(patterns, ",");
}

std::string as_version(const Json& json) {
  if (!json.is_string()) refuse_value("a version in quotes, such as \"2.10\"", json);
  const std::vector<std::string_view> parts = absl::StrSplit(as_string(json), '.');
  const auto is_number = [](std::string_view part) {
    return !part.empty() && part.size() <= 4 && std::ranges::all_of(part, absl::ascii_isdigit);
  };
  if (parts.size() < 2 || parts.size() > 3 || !std::ranges::all_of(parts, is_number)) {
    refuse_value("a version such as \"2.10\"", json);
  }
  return as_string(json);
}

std::string subject_named(const std::string& spelling, UnknownNames unknown) {
  const Registry& registry = Registry::global();
  for (const std::string& name : {spelling, canonical_operator_name(spelling)}) {
    if (registry.find(name) != nullptr) return name;
  }
  const auto op = find_operator(spelling);
  if (op.ok()) return name_of(*op);
  if (unknown == UnknownNames::Keep || names_a_model(spelling)) return spelling;

  // A module or a function is nearer to an entry of its kind than to any operator.
  Names entries;
  for (const OpInfo& entry : registry.entries()) {
    const std::string_view prefix = std::string_view(spelling).substr(0, 3);
    if (entry.name.find("::") == std::string::npos && entry.name.starts_with(prefix)) {
      entries.push_back(entry.name);
    }
  }
  if (entries.empty() || spelling.find("::") != std::string::npos) refuse(op.status().message());
  refuse("unknown entry ", to_line(spelling), ".", did_you_mean(spelling, entries));
}

Names check_names() {
  Names names = check_names_in(kAllGroup);
  for (const std::string_view name : {kComplianceGroup, kAllGroup, kSamplesCheck}) {
    names.emplace_back(name);
  }
  return names;
}

// A user's check need not declare its rules.
bool names_a_check_without_rules(const std::string& patterns) {
  const Names names = absl::StrSplit(patterns, ',');
  return std::ranges::any_of(all_checks(), [&](const Check* check) {
    return std::ranges::count(names, check->name()) > 0 && check->rules().empty();
  });
}

Names rule_names() {
  Names names{"crash", "timeout", "error", "unchecked"};
  for (const Check::Rule& rule : all_rules()) names.push_back(rule.name);
  return names;
}

Expectation read_line(const Json& json, UnknownNames unknown) {
  require(check_keys(json, {"op", "rule", "reason", "check", "case", "sample", "dtype", "variant",
                            "at", "node", "device", "compiler", "since", "until", "format"}));
  const std::string any = "*";
  const auto patterns = [&](std::string_view key) {
    return member_or(json, key, as_patterns, any);
  };
  Expectation line{.op = member(json, "op", as_nonempty_string), .cases = patterns("case")};
  ExpectedFailure& failure = line.failure;
  failure.since = member_or(json, "since", as_version, std::string());
  failure.until = member_or(json, "until", as_version, std::string());
  // Another LibTorch may have other operators.
  if (torch_version_within(failure.since, failure.until)) line.op = subject_named(line.op, unknown);

  const auto known = [&](std::string_view key, const Names& names, UnknownNames others) {
    return member_or(
        json, key, [&](const Json& value) { return as_known(value, key, names, others); }, any);
  };
  required_member(json, "rule");
  failure.checks = known("check", check_names(), unknown);
  failure.rule = known("rule", rule_names(),
                       names_a_check_without_rules(failure.checks) ? UnknownNames::Keep : unknown);
  failure.dtypes = known("dtype", dtype_names(), UnknownNames::Refuse);
  failure.variants = known("variant", {"base", "inplace", "out"}, UnknownNames::Refuse);
  failure.samples = patterns("sample");
  failure.at = patterns("at");
  failure.node = patterns("node");
  failure.devices = patterns("device");
  line.compilers = patterns("compiler");
  failure.reason = member(json, "reason", as_nonempty_string);
  return line;
}

void read_into(ExpectationList& list, const std::string& path,
               const absl::StatusOr<std::string>& text, UnknownNames unknown) {
  if (!text.ok()) {
    list.errors.emplace_back(text.status().message());
    return;
  }
  if (!list.text.empty() && !list.text.ends_with('\n')) list.text += '\n';
  list.text += *text;
  bool readable = true;
  const auto report = [&](int line, std::string_view cause) {
    if (readable) list.errors.push_back(absl::StrCat(path, ":", line, ": ", cause));
  };
  const auto visit = [&](const JsonRecord& record) {
    const bool is_header = record.value.size() == 1 && record.value.contains("format");
    if (const absl::Status format = check_format(record.value, kExpectationFormat); !format.ok()) {
      report(record.line, format.message());
      if (is_header) readable = false;
    } else if (readable && !is_header) {
      auto line = catching([&] { return read_line(record.value, unknown); });
      if (!line.ok()) return report(record.line, line.status().message());
      line->where = absl::StrCat(path, ":", record.line);
      line->text = record.text;
      list.lines.push_back(*std::move(line));
    }
  };
  for_each_record(*text, JsonDepth::Full, visit, report);
}

struct Cause {
  std::string op{};
  std::string check{};
  std::string rule{};
  std::string at{};
  std::string node{};
  std::string reason{};  // Empty until someone has given one.

  auto operator<=>(const Cause&) const = default;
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

Json draft_line(const Cause& cause, const Evidence& evidence, const ExpectationScope& scope) {
  Json line = Json::object();
  line["op"] = cause.op;
  line["check"] = cause.check;
  if (cause.check == "device" && !scope.device.empty()) line["device"] = scope.device;
  if (cause.check == "compiled" && !scope.compiler.empty()) line["compiler"] = scope.compiler;
  line["rule"] = cause.rule;
  if (!cause.at.empty()) line["at"] = cause.at;
  if (!cause.node.empty()) line["node"] = cause.node;
  line["reason"] =
      cause.reason.empty() ? "TODO: give the cause. " + evidence.message : cause.reason;
  // That verdict is on the operator, and any case that concludes something mends it.
  if (cause.rule != to_string(Verdict::Unchecked)) {
    line["case"] = Json::array_t(evidence.cases.begin(), evidence.cases.end());
  }
  return line;
}

}  // namespace

ExpectationList read_expectation_files(const std::vector<std::string>& paths) {
  ExpectationList list;
  for (const std::string& path : paths)
    read_into(list, path, read_text_file(path), UnknownNames::Refuse);
  return list;
}

ExpectationList read_expectation_text(const std::string& path, std::string bytes,
                                      UnknownNames unknown) {
  auto text = to_utf8(std::move(bytes));
  if (!text.ok()) text = with_context(path, text.status());
  ExpectationList list;
  read_into(list, path, text, unknown);
  return list;
}

bool names_a_model(const std::string& op) {
  if (Registry::global().find(op) != nullptr || operator_if_known(op)) return false;
  std::error_code error;
  return op.ends_with(".pt") || op.ends_with(".pt2") || std::filesystem::is_regular_file(op, error);
}

const OpInfo* entry_of(const Result& result) {
  for (size_t slash = result.name.find('/'); slash != std::string::npos;
       slash = result.name.find('/', slash + 1)) {
    const OpInfo* entry = Registry::global().find(result.name.substr(0, slash));
    // A line of a case file may be named after an entry too, but has no dtype in its name.
    const Names parts = absl::StrSplit(result.name.substr(slash + 1), '/');
    if (entry != nullptr && parts.size() > 1 &&
        (parse_dtype(parts.back()) || parse_dtype(parts[parts.size() - 2]))) {
      return entry;
    }
  }
  return nullptr;
}

std::string draft_expectations(const std::vector<Result>& results, const ExpectationScope& scope) {
  std::map<Cause, Evidence> causes;
  for (const Result& result : results) {
    for (const Finding& finding : failures_of(result)) {
      const OpInfo* entry = entry_of(result);
      if (entry != nullptr && std::ranges::count(entry->expected_failures, finding.expected,
                                                 &ExpectedFailure::reason) > 0) {
        continue;
      }
      Evidence& evidence = causes[{entry != nullptr ? entry->name : result.op, result.check,
                                   finding.rule, finding.at, finding.node, finding.expected}];
      if (evidence.cases.empty()) evidence.message = finding.message;
      evidence.cases.insert(result.name);
    }
  }
  std::string text;
  for (const auto& [cause, evidence] : causes) {
    absl::StrAppend(&text, to_line(draft_line(cause, evidence, scope)), "\n");
  }
  return text;
}

}  // namespace cct
