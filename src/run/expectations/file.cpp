#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/files.h"
#include "base/json_text.h"
#include "checks/subclass/round_trips.h"
#include "run/expectations/expectations.h"
#include "run/target.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct {
namespace {

using Names = std::vector<std::string>;

// A string of comma-separated patterns, or an array of patterns, as the former.
std::string as_patterns(const Json& json) {
  if (!json.IsArray()) return as_nonempty_string(json);
  if (json.Empty()) refuse_value("at least one name", json);
  Names patterns;
  for (const Json& item : json.GetArray()) {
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
    if (unknown != UnknownNames::Keep &&
        std::ranges::none_of(known, [&](auto& name) { return matches_glob(pattern, name); })) {
      refuse("unknown ", kind, " ", in_quotes(pattern), ".", did_you_mean(pattern, known));
    }
  }
  return absl::StrJoin(patterns, ",");
}

std::string as_version(const Json& json) {
  if (!json.IsString()) refuse_value("a version in quotes, such as \"2.10\"", json);
  const Names parts = absl::StrSplit(as_string(json), '.');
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
    if (registry.find(name) != nullptr || subclass::round_trip_named(name) != nullptr) return name;
  }
  const auto op = find_operator(spelling);
  if (op.ok()) return name_of(*op);
  if (unknown != UnknownNames::Refuse || names_a_model(spelling)) return spelling;

  // A module or a function is nearer to an entry of its kind than to any operator.
  Names entries;
  for (const OpInfo& entry : registry.entries()) {
    const std::string_view prefix = std::string_view(spelling).substr(0, 3);
    if (entry.name.find("::") == std::string::npos && entry.name.starts_with(prefix)) {
      entries.push_back(entry.name);
    }
  }
  if (entries.empty() || spelling.find("::") != std::string::npos) refuse(op.status().message());
  refuse("unknown entry ", in_quotes(spelling), ".", did_you_mean(spelling, entries));
}

Names check_names() {
  Names names = check_names_in(kAllGroup);
  std::ranges::move(group_names(), std::back_inserter(names));
  names.emplace_back(kSamplesCheck);
  return names;
}

// A user's check need not declare its rules.
bool names_a_check_without_rules(const std::string& patterns) {
  const Names names = absl::StrSplit(patterns, ',');
  return std::ranges::any_of(all_checks(), [&](const Check* check) {
    return contains(names, check->name()) && check->rules().empty();
  });
}

Names rule_names() {
  Names names{"crash", "timeout", "error", "unchecked"};
  for (const Check::Rule& rule : all_rules()) names.push_back(rule.name);
  return names;
}

// Guesses were once numbered. What a line says of one of those holds of those that are made now.
std::string with_any_guess(const std::string& patterns) {
  Names migrated = absl::StrSplit(patterns, ',');
  for (std::string& pattern : migrated) {
    const std::string stem = pattern.substr(0, pattern.find_last_not_of("0123456789") + 1);
    if (stem != pattern && matches_any("guess,*::*/guess", absl::StripAsciiWhitespace(stem))) {
      pattern = stem + "*";
    }
  }
  return absl::StrJoin(migrated, ",");
}

Expectation read_line(const Json& json, UnknownNames unknown) {
  check_keys(json,
             {"op", "rule", "reason", "check", "case", "sample", "dtype", "variant", "at", "node",
              "phase", "message", "except", "device", "compiler", "since", "until", "format"});
  const std::string any = "*";
  const auto patterns = [&](std::string_view key) {
    return member_or(json, key, as_patterns, any);
  };
  Expectation line{.op = member(json, "op", as_nonempty_string),
                   .cases = with_any_guess(patterns("case")),
                   .except = member_or(json, "except", as_patterns, std::string())};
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
  failure.samples = with_any_guess(patterns("sample"));
  failure.at = patterns("at");
  failure.node = patterns("node");
  failure.phase = patterns("phase");
  failure.message = patterns("message");
  failure.devices = patterns("device");
  line.failure.compilers = patterns("compiler");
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
  const auto visit = [&](const JsonRecord& record) {
    Expectation& line = list.lines.emplace_back(read_line(record.value, unknown));
    line.file = path;
    line.line = record.line;
    line.text = record.text;
  };
  read_records(path, *text, kExpectationFormat, visit, list.errors);
}

}  // namespace

ExpectationList read_expectation_files(const std::vector<std::string>& paths,
                                       UnknownNames unknown) {
  ExpectationList list;
  for (const std::string& path : paths) read_into(list, path, read_text_file(path), unknown);
  return list;
}

ExpectationList read_expectation_text(const std::string& path, std::string bytes,
                                      UnknownNames unknown) {
  ExpectationList list;
  read_into(list, path, catching([&] { return to_utf8(std::move(bytes)); }, path), unknown);
  return list;
}

bool names_a_model(const std::string& op) {
  if (Registry::global().find(op) != nullptr || operator_if_known(op)) return false;
  std::error_code error;
  return op.ends_with(".pt") || op.ends_with(".pt2") || std::filesystem::is_regular_file(op, error);
}

}  // namespace cct
