#include "run/expectations.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "core/checks.h"
#include "core/operators.h"
#include "core/text.h"

namespace cct {
namespace {

// A name may hold commas of its own, as a C++ template's does.
bool matches(std::string_view patterns, std::string_view text) {
  return patterns == text || matches_any(patterns, text);
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<std::string> default_checks() {
  std::vector<std::string> names;
  for (const Check* check : find_checks({}).value_or(std::vector<const Check*>{})) {
    names.push_back(check->name());
  }
  return names;
}

// What a case's name says: "entry/sample/dtype/variant" for an entry's, else "op/sample" or less.
struct CaseName {
  CaseName(const ExpectationScope& scope, std::string_view name)
      : sample(absl::StripPrefix(name, scope.op + "/")) {
    if (scope.entry == nullptr) return;
    dtype = take_last_part();
    if (dtype == "inplace" || dtype == "out") variant = std::exchange(dtype, take_last_part());
  }

  std::string_view take_last_part() {
    const size_t slash = sample.rfind('/');
    if (slash == std::string_view::npos) return "";
    return std::exchange(sample, sample.substr(0, slash)).substr(slash + 1);
  }

  std::string_view sample;
  std::string_view dtype;
  std::string_view variant = "base";
};

bool in_scope(const Expectation& line, const ExpectationScope& scope, const Result& result) {
  if (line.op != scope.op && line.op != result.op) return false;
  const ExpectedFailure& failure = line.failure;
  if (!matches(failure.checks, result.check) || !matches(line.cases, result.name)) return false;
  const CaseName name(scope, result.name);
  return matches(failure.dtypes, name.dtype) && matches(failure.variants, name.variant) &&
         (matches(failure.samples, name.sample) ||
          matches(failure.samples, name.sample.substr(0, name.sample.find('+'))));
}

bool did_not_finish(const Result& result) {
  return result.verdict == Verdict::Crash || result.verdict == Verdict::Timeout ||
         result.verdict == Verdict::Error || result.verdict == Verdict::Unchecked;
}

bool is_located(const ExpectedFailure& failure, const Finding& finding) {
  return matches(failure.at, finding.at) && matches(failure.node, finding.node);
}

bool excuses(const ExpectedFailure& failure, const Finding& finding) {
  return matches(failure.rule, finding.rule) && is_located(failure, finding);
}

// A crash, timeout, error or `unchecked` is expected only by its own name, never by a wildcard.
bool excuses_verdict(const ExpectedFailure& failure, const Result& result) {
  if (!did_not_finish(result) || failure.rule.find_first_of("*?") != std::string::npos ||
      !matches(failure.rule, to_string(result.verdict))) {
    return false;
  }
  return is_located(failure, Finding{}) ||
         std::ranges::any_of(result.findings, [&](auto& one) { return is_located(failure, one); });
}

bool shows(const ExpectedFailure& failure, const Result& result) {
  return excuses_verdict(failure, result) ||
         std::ranges::any_of(result.findings, [&](auto& one) { return excuses(failure, one); });
}

// The entry's expectations and the lines that may concern its results, for this LibTorch.
std::vector<Expectation> relevant(const ExpectationScope& scope,
                                  const std::vector<Expectation>& lines,
                                  const std::vector<Result>& results) {
  std::vector<Expectation> found;
  if (scope.entry != nullptr) {
    for (const ExpectedFailure& failure : scope.entry->expected_failures) {
      found.push_back({.op = scope.op, .failure = failure, .where = "the entry"});
    }
  }
  std::vector<std::string> ops{scope.op};
  for (const Result& result : results) {
    if (!contains(ops, result.op)) ops.push_back(result.op);
  }
  std::ranges::copy_if(lines, std::back_inserter(found),
                       [&](const Expectation& line) { return contains(ops, line.op); });
  std::erase_if(found, [&](const Expectation& line) {
    return !torch_version_within(line.failure.since, line.failure.until) ||
           !matches(line.failure.devices, scope.device);
  });
  return found;
}

// The sets of checks that are judged apart: each that the line names, or the default four as one.
std::vector<std::vector<std::string>> judged_checks(const Expectation& line,
                                                    const std::vector<std::string>& run) {
  std::vector<std::vector<std::string>> sets;
  if (line.failure.checks == "*") {
    const std::vector<std::string> defaults = default_checks();
    const auto ran = [&](const std::string& check) { return contains(run, check); };
    if (!defaults.empty() && std::ranges::all_of(defaults, ran)) sets.push_back(defaults);
    return sets;
  }
  for (const std::string& check : run) {
    if (matches(line.failure.checks, check)) sets.push_back({check});
  }
  return sets;
}

std::string stale_reason(const Expectation& line, std::string_view but) {
  return absl::StrCat(line.where, " expects ", line.failure.rule, ", but ", but,
                      ". Remove or narrow it. Its reason: ", line.failure.reason);
}

Result stale_result(const Expectation& line, const std::string& check, std::string_view but) {
  return {.name = absl::StrCat(line.op, "/expected ", line.failure.rule),
          .op = line.op,
          .check = check,
          .verdict = Verdict::UnexpectedPass,
          .reason = stale_reason(line, but)};
}

// Judges raw results, and writes its verdicts to a copy, so that no line's effect hangs on
// another's.
class Judge {
 public:
  Judge(const ExpectationScope& scope, const std::vector<Result>& raw)
      : scope_(&scope), raw_(&raw), judged_(raw) {}

  void excuse(const std::vector<Expectation>& lines) {
    for (Result& result : judged_) {
      if (is_failure(result.verdict)) excuse(lines, result);
    }
  }

  void mark_if_stale(const Expectation& line, const std::vector<std::string>& checks) {
    std::vector<size_t> members;
    for (size_t i = 0; i < raw_->size(); ++i) {
      const Result& result = (*raw_)[i];
      if (!contains(checks, result.check) || !in_scope(line, *scope_, result)) continue;
      // A run that did not finish may hide the fault.
      if (shows(line.failure, result) || did_not_finish(result)) return;
      members.push_back(i);
    }
    constexpr std::string_view kMended = "no case shows it";
    if (!members.empty()) {
      if (!mark_passes(members, stale_reason(line, kMended))) {
        add(stale_result(line, checks.front(), kMended));
      }
    } else if (line.op == scope_->op && names_a_dtype_that_ran(line)) {
      add(stale_result(line, checks.front(), "it matches no case"));
    }
  }

  std::vector<Result> finish() && { return std::move(judged_); }

 private:
  void excuse(const std::vector<Expectation>& lines, Result& result) const {
    const Expectation* for_verdict = nullptr;
    for (const Expectation& line : lines) {
      if (!in_scope(line, *scope_, result)) continue;
      if (for_verdict == nullptr && excuses_verdict(line.failure, result)) for_verdict = &line;
      for (Finding& finding : result.findings) {
        if (finding.expected.empty() && excuses(line.failure, finding)) {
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
    } else if (result.verdict == Verdict::Violation && !result.findings.empty() &&
               std::ranges::all_of(result.findings, is_excused)) {
      result.verdict = Verdict::ExpectedFailure;
    }
  }

  bool mark_passes(const std::vector<size_t>& members, const std::string& reason) {
    bool marked = false;
    for (const size_t i : members) {
      if ((*raw_)[i].verdict != Verdict::Pass) continue;
      Result& result = judged_[i];
      result.reason =
          result.verdict == Verdict::Pass ? reason : absl::StrCat(result.reason, "\n", reason);
      result.verdict = Verdict::UnexpectedPass;
      marked = true;
    }
    return marked;
  }

  // Results keep one name for each check, so a second stale line joins the first.
  void add(Result stale) {
    for (size_t i = raw_->size(); i < judged_.size(); ++i) {
      if (judged_[i].name != stale.name || judged_[i].check != stale.check) continue;
      absl::StrAppend(&judged_[i].reason, "\n", stale.reason);
      return;
    }
    judged_.push_back(std::move(stale));
  }

  // A line may be about a dtype that only --dtypes selects.
  bool names_a_dtype_that_ran(const Expectation& line) const {
    return scope_->entry == nullptr || line.failure.dtypes == "*" ||
           std::ranges::any_of(*raw_, [&](const Result& result) {
             return matches(line.failure.dtypes, CaseName(*scope_, result.name).dtype);
           });
  }

  const ExpectationScope* scope_;
  const std::vector<Result>* raw_;
  std::vector<Result> judged_;
};

// "aten::add" for "aten::add.Tensor", and for its variants "aten::add_.Tensor" and "aten::add.out".
std::string_view family_of(std::string_view op) {
  return absl::StripSuffix(op.substr(0, op.find('.', op.find("::"))), "_");
}

// Whether `op` may be the in-place or out= form that an entry of another name derives.
bool may_be_derived(const std::string& op, const std::vector<std::string>& entries) {
  const auto handle = operator_if_known(op);
  return handle && std::ranges::any_of(handle->schema().arguments(), is_written) &&
         std::ranges::any_of(
             entries, [&](const std::string& entry) { return family_of(entry) == family_of(op); });
}

}  // namespace

void apply_expectations(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                        std::vector<Result>& results) {
  const std::vector<Expectation> expectations = relevant(scope, lines, results);
  if (expectations.empty()) return;
  Judge judge(scope, results);
  judge.excuse(expectations);
  if (scope.whole) {
    for (const Expectation& line : expectations) {
      for (const auto& checks : judged_checks(line, scope.checks))
        judge.mark_if_stale(line, checks);
    }
  }
  results = std::move(judge).finish();
}

bool needs_default_checks(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                          const std::vector<Result>& results) {
  const std::vector<std::string> defaults = default_checks();
  const auto ran = [&](const std::string& check) { return contains(scope.checks, check); };
  if (!scope.whole || std::ranges::all_of(defaults, ran) || std::ranges::none_of(defaults, ran)) {
    return false;
  }
  return std::ranges::any_of(relevant(scope, lines, results), [&](const Expectation& line) {
    return line.failure.checks == "*" && std::ranges::none_of(results, [&](const Result& result) {
             return contains(defaults, result.check) && in_scope(line, scope, result) &&
                    shows(line.failure, result);
           });
  });
}

std::vector<Result> unclaimed_expectations(const std::vector<Expectation>& lines,
                                           const std::vector<std::string>& ops,
                                           const std::vector<std::string>& checks) {
  std::vector<Result> stale;
  for (const Expectation& line : lines) {
    if (contains(ops, line.op) || may_be_derived(line.op, ops)) continue;
    if (std::ranges::count(stale, line.op, &Result::op) > 0) continue;
    std::vector<Result> results;
    apply_expectations({.op = line.op, .checks = checks}, lines, results);
    std::ranges::move(results, std::back_inserter(stale));
  }
  return stale;
}

}  // namespace cct
