#include "run/expectations/expectations.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "base/python.h"
#include "base/text.h"
#include "checks/reference/derived_inputs.h"
#include "checks/reference/settings.h"
#include "run/expectations/matching.h"
#include "search/sketch_name.h"
#include "subject/checks.h"
#include "subject/codec.h"
#include "subject/operators.h"
#include "subject/options_table.h"
#include "subject/settings.h"
#include "subject/severity.h"

namespace cct {
namespace {

bool matches_check(std::string_view patterns, const std::string& check) {
  return matches_any(patterns, check) ||
         std::ranges::any_of(split_list(patterns), [&](const std::string& name) {
           return name == kAllGroup || contains(check_names_in(name), check);
         });
}

bool is_located(const ExpectedFailure& failure, const Finding& finding) {
  return matches_any(failure.at, finding.at) && matches_any(failure.node, finding.node) &&
         matches_any(failure.phase, finding.phase) && matches_any(failure.message, finding.message);
}

bool excuses(const ExpectedFailure& failure, const Finding& finding) {
  const bool is_ending = did_not_finish(parse_verdict(finding.rule).value_or(Verdict::Violation));
  // Files of format 1 may know two rules by one name.
  const bool has_its_other_name =
      (finding.rule == kCandidateThrows && matches_any(failure.rule, kThrowsWhenCompiled)) ||
      (finding.rule == kSwallowedNan && matches_any(failure.rule, "value_mismatch"));
  return (is_ending ? spells_out(failure, finding.rule)
                    : matches_any(failure.rule, finding.rule) || has_its_other_name) &&
         is_located(failure, finding);
}

bool excuses_verdict(const ExpectedFailure& failure, const Result& result) {
  if (!did_not_finish(result.verdict) || !spells_out(failure, to_string(result.verdict))) {
    return false;
  }
  return is_located(failure, Finding{.message = result.reason}) ||
         std::ranges::any_of(result.findings, [&](auto& one) { return is_located(failure, one); });
}

bool is_about_case(const Expectation& line, const ExpectationScope& scope, const Result& result) {
  const ExpectedFailure& failure = line.failure;
  const std::string_view sample = result.sample;
  // What is expected of an example is expected near it too.
  const bool is_near_example = search::base_of(sample) == search::kExample;
  return (line.op == scope.op || line.op == result.op) &&
         (matches_any(line.cases, result.name) ||
          (is_near_example && matches_any(line.cases, result.op))) &&
         (line.except.empty() || !matches_any(line.except, result.name)) &&
         matches_any(failure.dtypes, result.entry.empty() ? "" : result.dtype) &&
         matches_any(failure.variants, result.variant.empty() ? "base" : result.variant) &&
         (matches_any(failure.samples, sample) ||
          matches_any(failure.samples, sample.substr(0, sample.find('+'))));
}

void excuse(const std::vector<Expectation>& lines, const ExpectationScope& scope, Result& result) {
  const Expectation* for_verdict = nullptr;
  for (const Expectation& line : lines) {
    if (!is_about_case(line, scope, result)) continue;
    if (for_verdict == nullptr && matches_check(line.failure.checks, result.check) &&
        excuses_verdict(line.failure, result)) {
      for_verdict = &line;
    }
    for (Finding& finding : result.findings) {
      if (finding.expected.empty() && expects(line.failure, result.check, finding)) {
        finding.expected = line.failure.reason;
      }
    }
  }
  const auto is_excused = [](const Finding& finding) { return !finding.expected.empty(); };
  if (for_verdict != nullptr) {
    // A finding keeps the verdict that was expected, for reports and for drafts.
    Finding ending{.rule = std::string(to_string(result.verdict)),
                   .message = result.reason,
                   .expected = for_verdict->failure.reason};
    for (Finding& finding : result.findings) {
      if (!is_excused(finding)) finding.expected = ending.expected;
    }
    if (std::ranges::count(result.findings, ending.rule, &Finding::rule) == 0) {
      result.findings.push_back(std::move(ending));
    }
    result.verdict = Verdict::ExpectedFailure;
  } else if (result.verdict == Verdict::Violation) {
    expect_if_excused(result);
  }
}

}  // namespace

bool in_scope(const Expectation& line, const ExpectationScope& scope, const Result& result) {
  return matches_check(line.failure.checks, result.check) && is_about_case(line, scope, result);
}

bool did_not_finish(Verdict verdict) {
  return verdict == Verdict::Crash || verdict == Verdict::Timeout || verdict == Verdict::Error ||
         verdict == Verdict::Unchecked;
}

bool spells_out(const ExpectedFailure& failure, std::string_view rule) {
  return failure.rule.find_first_of("*?") == std::string::npos && matches_any(failure.rule, rule);
}

bool shows(const ExpectedFailure& failure, const Result& result) {
  return excuses_verdict(failure, result) ||
         std::ranges::any_of(result.findings, [&](auto& one) { return excuses(failure, one); });
}

std::vector<Expectation> relevant(const ExpectationScope& scope,
                                  const std::vector<Expectation>& lines,
                                  const std::vector<Result>& results) {
  std::vector<Expectation> found;
  if (scope.entry != nullptr) {
    for (const ExpectedFailure& failure : scope.entry->expected_failures) {
      found.push_back({.op = scope.op, .failure = failure});
    }
  }
  std::vector<std::string> ops{scope.op};
  for (const Result& result : results) {
    if (!contains(ops, result.op)) ops.push_back(result.op);
  }
  std::ranges::copy_if(lines, std::back_inserter(found),
                       [&](const Expectation& line) { return contains(ops, line.op); });
  std::erase_if(found, [&](const Expectation& line) { return !holds_in(line, scope); });
  // Files of format 1 may know a comparison of two models by the check `compiled`.
  if (contains(scope.checks, kReferenceCheck) && !contains(scope.checks, "compiled") &&
      scope.entry == nullptr && !operator_if_known(scope.op)) {
    for (Expectation& line : found) {
      if (matches_any(line.failure.checks, "compiled"))
        absl::StrAppend(&line.failure.checks, ",", kReferenceCheck);
    }
  }
  return found;
}

ExpectationScope scope_of(std::string op, const OpInfo* entry, std::span<const Check* const> checks,
                          const Options& options) {
  ExpectationScope scope{.op = std::move(op),
                         .entry = entry,
                         .whole = !looks_at_less(options),
                         .device = device_type_of(options),
                         .moves_samples = !device_of_samples(options).empty(),
                         .compiler = compiler_name_of(options),
                         .strict = options.strict};
  for (const Check* check : checks) scope.checks.push_back(check->name());
  return scope;
}

bool holds_in(const Expectation& line, const ExpectationScope& scope) {
  return torch_version_within(line.failure.since, line.failure.until) &&
         matches_any(line.failure.devices, scope.device) &&
         matches_any(line.failure.compilers, scope.compiler) &&
         line.failure.with_python.value_or(python() != nullptr) == (python() != nullptr);
}

bool expects(const ExpectedFailure& failure, const std::string& check, const Finding& finding) {
  return excuses(failure, finding) && (matches_check(failure.checks, check) ||
                                       matches_check(failure.checks, origin_of(finding, check)));
}

void apply_expectations(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                        std::vector<Result>& results) {
  const std::vector<Expectation> expectations = relevant(scope, lines, results);
  if (expectations.empty()) return;
  // No line's effect may hang on another's.
  const std::vector<Result> raw = results;
  for (Result& result : results) {
    if (is_failure(result.verdict)) excuse(expectations, scope, result);
  }
  if (scope.whole) mark_stale(scope, expectations, raw, results);
}

}  // namespace cct
