#include "run/expectations.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "core/checks.h"
#include "core/operators.h"
#include "core/settings.h"
#include "core/text.h"
#include "run/target.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kMended = "no case shows it";
constexpr std::string_view kNoCase = "it matches no case";

// Under any of these a check looks at less, and so may miss a fault that is still there.
constexpr auto kLesseningSettings =
    std::to_array<std::string_view>({"no-wrap", "gradcheck-order", "level", "no-compare", "waive",
                                     "stages", "outputs-only", "stop-at-mismatch"});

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

Names split_patterns(std::string_view patterns) {
  Names split = absl::StrSplit(patterns, ',');
  for (std::string& pattern : split) absl::StripAsciiWhitespace(&pattern);
  return split;
}

bool matches_check(std::string_view patterns, const std::string& check) {
  return matches(patterns, check) ||
         std::ranges::any_of(split_patterns(patterns), [&](const std::string& name) {
           return name == kAllGroup || contains(check_names_in(name), check);
         });
}

// The checks that a group or a lone `*` stands for, which are judged as one. Else none.
Names group_of(std::string_view pattern) {
  if (pattern == "*" || pattern == kAllGroup) return default_checks();
  return pattern == kComplianceGroup ? check_names_in(pattern) : Names{};
}

bool contains_all(const Names& names, const Names& wanted) {
  return std::ranges::all_of(wanted,
                             [&](const std::string& name) { return contains(names, name); });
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
  if (!matches_check(failure.checks, result.check) || !matches(line.cases, result.name)) {
    return false;
  }
  const CaseName name(scope, result.name);
  return matches(failure.dtypes, name.dtype) && matches(failure.variants, name.variant) &&
         (matches(failure.samples, name.sample) ||
          matches(failure.samples, name.sample.substr(0, name.sample.find('+'))));
}

bool did_not_finish(Verdict verdict) {
  return verdict == Verdict::Crash || verdict == Verdict::Timeout || verdict == Verdict::Error ||
         verdict == Verdict::Unchecked;
}

bool has_wildcard(std::string_view patterns) {
  return patterns.find_first_of("*?") != std::string_view::npos;
}

// Whether the line names this very rule.
bool spells_out(const ExpectedFailure& failure, std::string_view rule) {
  return !has_wildcard(failure.rule) && matches(failure.rule, rule);
}

bool is_located(const ExpectedFailure& failure, const Finding& finding) {
  return matches(failure.at, finding.at) && matches(failure.node, finding.node);
}

bool excuses(const ExpectedFailure& failure, const Finding& finding) {
  const bool is_ending = did_not_finish(parse_verdict(finding.rule).value_or(Verdict::Violation));
  return (is_ending ? spells_out(failure, finding.rule) : matches(failure.rule, finding.rule)) &&
         is_located(failure, finding);
}

bool excuses_verdict(const ExpectedFailure& failure, const Result& result) {
  if (!did_not_finish(result.verdict) || !spells_out(failure, to_string(result.verdict))) {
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
  std::erase_if(found, [&](const Expectation& line) { return !holds_in(line, scope); });
  return found;
}

// Whether only checks outside the group have the line's rule.
bool is_for_other_checks(const ExpectedFailure& failure, const Names& group) {
  bool elsewhere = false;
  for (const Check* check : all_checks()) {
    for (const Check::Rule& rule : check->rules()) {
      if (!matches(failure.rule, rule.name)) continue;
      if (contains(group, check->name())) return false;
      elsewhere = true;
    }
  }
  return elsewhere;
}

// The sets of checks that are judged apart: each check that the line names, and each group as one.
std::vector<Names> judged_checks(const Expectation& line, const Names& run) {
  std::vector<Names> sets;
  const auto add = [&](const Names& set) {
    if (std::ranges::count(sets, set) == 0) sets.push_back(set);
  };
  for (const std::string& pattern : split_patterns(line.failure.checks)) {
    if (const Names group = group_of(pattern); !group.empty()) {
      if (contains_all(run, group) && !is_for_other_checks(line.failure, group)) add(group);
    } else if (pattern == kSamplesCheck) {
      add({pattern});  // Every run makes the samples.
    } else {
      for (const std::string& check : run) {
        if (matches_glob(pattern, check)) add({check});
      }
    }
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

  void mark_stale(const std::vector<Expectation>& lines) {
    if (!scope_->whole) return;
    for (const Expectation& line : lines) {
      if (!ran_what_it_names(line)) continue;
      for (const Names& checks : judged_checks(line, scope_->checks)) mark_if_stale(line, checks);
    }
  }

  const std::vector<Staleness>& stale() const { return stale_; }
  std::vector<Result> finish() && { return std::move(judged_); }

 private:
  void mark_if_stale(const Expectation& line, const Names& checks) {
    std::vector<size_t> members;
    for (size_t i = 0; i < raw_->size(); ++i) {
      const Result& result = (*raw_)[i];
      if (!contains(checks, result.check)) continue;
      if (stands_for_missing_cases(result)) return;
      if (!in_scope(line, *scope_, result)) continue;
      if (shows(line.failure, result) || may_hide(line.failure, result)) return;
      members.push_back(i);
    }
    if (members.empty()) {
      if (line.op != scope_->op) return;
      add(stale_result(line, checks.front(), kNoCase));
    } else {
      const auto was_declined = [&](size_t i) {
        return (*raw_)[i].verdict == Verdict::NotApplicable;
      };
      if (std::ranges::all_of(members, was_declined)) return;
      if (!mark_passes(members, stale_reason(line, kMended))) {
        add(stale_result(line, checks.front(), kMended));
      }
    }
    stale_.push_back({.line = line.text, .checks = checks, .is_mended = !members.empty()});
  }

  bool stands_for_missing_cases(const Result& result) const {
    return result.name == scope_->op &&
           (result.verdict == Verdict::Unchecked || result.verdict == Verdict::NotApplicable);
  }

  // Some doubts among conclusions do not make an operator `unchecked`.
  static bool may_hide(const ExpectedFailure& failure, const Result& result) {
    return did_not_finish(result.verdict) || (result.verdict == Verdict::Inconclusive &&
                                              failure.rule != to_string(Verdict::Unchecked));
  }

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

  // A line may be about a rule that only --strict adds, or a dtype that only --dtypes selects.
  bool ran_what_it_names(const Expectation& line) const {
    for (const std::string_view rule :
         {rules::kPlainFactory, rules::kValueEscape, rules::kPlainOutput}) {
      if (!scope_->strict && spells_out(line.failure, rule)) return false;
    }
    Names dtypes = line.failure.dtypes == "*" ? Names{} : split_patterns(line.failure.dtypes);
    for (const std::string_view part : absl::StrSplit(line.cases, absl::ByAnyChar(",/"))) {
      const std::optional<c10::ScalarType> dtype = parse_dtype(part);
      if (dtype && dtype_name(*dtype) == part) dtypes.emplace_back(part);
    }
    return std::ranges::all_of(dtypes, [&](const std::string& dtype) {
      return std::ranges::any_of(*raw_, [&](const Result& result) {
        const std::vector<std::string_view> parts = absl::StrSplit(result.name, '/');
        return std::ranges::any_of(parts, [&](auto part) { return matches_glob(dtype, part); });
      });
    });
  }

  const ExpectationScope* scope_;
  const std::vector<Result>* raw_;
  std::vector<Result> judged_;
  std::vector<Staleness> stale_;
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

ExpectationScope scope_of(std::string op, const OpInfo* entry, std::span<const Check* const> checks,
                          const Options& options) {
  const auto is_set = [&](std::string_view name) { return options.settings.contains(name); };
  ExpectationScope scope{.op = std::move(op),
                         .entry = entry,
                         .whole = options.permutation.empty() &&
                                  options.max_permutations >= Options{}.max_permutations &&
                                  std::ranges::none_of(kLesseningSettings, is_set),
                         .device = device_type_of(options),
                         .compiler = compiler_name_of(options),
                         .strict = options.strict};
  for (const Check* check : checks) scope.checks.push_back(check->name());
  return scope;
}

bool holds_in(const Expectation& line, const ExpectationScope& scope) {
  return torch_version_within(line.failure.since, line.failure.until) &&
         matches(line.failure.devices, scope.device) && matches(line.compilers, scope.compiler);
}

bool expects(const ExpectedFailure& failure, const std::string& check, const Finding& finding) {
  return excuses(failure, finding) && matches_check(failure.checks, check);
}

void apply_expectations(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                        std::vector<Result>& results) {
  const std::vector<Expectation> expectations = relevant(scope, lines, results);
  if (expectations.empty()) return;
  Judge judge(scope, results);
  judge.excuse(expectations);
  judge.mark_stale(expectations);
  results = std::move(judge).finish();
}

bool needs_default_checks(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                          const std::vector<Result>& results) {
  if (!scope.whole) return false;
  const auto ran = [&](const std::string& check) { return contains(scope.checks, check); };
  for (const Expectation& line : relevant(scope, lines, results)) {
    for (const Names& checks : judged_checks(line, default_checks())) {
      const auto shows_it = [&](const Result& result) {
        return contains(checks, result.check) && in_scope(line, scope, result) &&
               shows(line.failure, result);
      };
      if (std::ranges::any_of(checks, ran) && !std::ranges::all_of(checks, ran) &&
          std::ranges::none_of(results, shows_it)) {
        return true;
      }
    }
  }
  return false;
}

Names unclaimed_operators(const std::vector<Expectation>& lines, const Names& ops) {
  Names unclaimed;
  for (const Expectation& line : lines) {
    if (contains(ops, line.op) || contains(unclaimed, line.op)) continue;
    if (!may_be_derived(line.op, ops) && !names_a_model(line.op)) unclaimed.push_back(line.op);
  }
  return unclaimed;
}

std::vector<Result> unclaimed_expectations(const std::vector<Expectation>& lines, const Names& ops,
                                           const Names& checks) {
  std::vector<Result> stale;
  for (const std::string& op : unclaimed_operators(lines, ops)) {
    std::vector<Result> results;
    apply_expectations({.op = op, .checks = checks}, lines, results);
    std::ranges::move(results, std::back_inserter(stale));
  }
  return stale;
}

std::vector<Staleness> find_stale(const ExpectationScope& scope,
                                  const std::vector<Expectation>& lines,
                                  const std::vector<Result>& results) {
  Judge judge(scope, results);
  judge.mark_stale(relevant(scope, lines, results));
  return judge.stale();
}

std::vector<Staleness> recall_stale(const std::vector<Expectation>& lines,
                                    const std::vector<Result>& judged) {
  std::vector<Staleness> stale;
  for (const Result& result : judged) {
    if (result.verdict != Verdict::UnexpectedPass) continue;
    const OpInfo* entry = entry_of(result);
    for (Expectation line : lines) {
      const ExpectationScope scope{.op = entry != nullptr ? entry->name : result.op,
                                   .entry = entry};
      if (result.name != stale_result(line, "", "").name && !in_scope(line, scope, result))
        continue;
      line.where.erase(0, line.where.rfind(':'));  // The file may have had another path there.
      for (const std::string_view but : {kMended, kNoCase}) {
        if (!absl::StrContains(result.reason + "\n", stale_reason(line, but) + "\n")) continue;
        Names run = default_checks();
        run.push_back(result.check);
        for (Names& checks : judged_checks(line, run)) {
          if (!contains(checks, result.check)) continue;
          stale.push_back({line.text, std::move(checks), /*is_mended=*/but == kMended});
        }
      }
    }
  }
  return stale;
}

Names checks_left(const Expectation& line, const Names& stale) {
  Names left;
  for (const std::string& pattern : split_patterns(line.failure.checks)) {
    const auto fits = [&](const std::string& check) { return matches_glob(pattern, check); };
    if (const Names group = group_of(pattern); !group.empty()) {
      if (!contains_all(stale, group)) left.push_back(pattern);
    } else if (std::ranges::none_of(stale, fits)) {
      left.push_back(pattern);
    } else {
      for (const std::string& check : check_names_in(kAllGroup)) {
        if (fits(check) && !contains(stale, check)) left.push_back(check);
      }
    }
  }
  return left;
}

}  // namespace cct
