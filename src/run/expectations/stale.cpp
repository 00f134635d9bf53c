// Finds the expectations whose failures no longer show.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/dtypes.h"
#include "base/text.h"
#include "run/expectations/matching.h"
#include "run/target.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

using Names = std::vector<std::string>;

// The checks that a group or a lone `*` stands for, which are judged as one. Else none.
Names group_of(std::string_view pattern) {
  if (pattern == "*" || pattern == kAllGroup) return default_check_names();
  return pattern == kComplianceGroup ? check_names_in(pattern) : Names{};
}

bool contains_all(const Names& names, const Names& wanted) {
  return std::ranges::all_of(wanted,
                             [&](const std::string& name) { return contains(names, name); });
}

// Whether only checks outside the group have the line's rule.
bool is_for_other_checks(const ExpectedFailure& failure, const Names& group) {
  bool elsewhere = false;
  for (const Check* check : all_checks()) {
    for (const Check::Rule& rule : check->rules()) {
      if (!matches_any(failure.rule, rule.name)) continue;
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
    if (!contains(sets, set)) sets.push_back(set);
  };
  for (const std::string& pattern : split_list(line.failure.checks)) {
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

// A line may be about a rule that only --strict adds, or a dtype that only --dtypes selects.
bool ran_what_it_names(const Expectation& line, const ExpectationScope& scope,
                       const std::vector<Result>& raw) {
  for (const std::string_view rule :
       {rules::kPlainFactory, rules::kValueEscape, rules::kPlainOutput}) {
    if (!scope.strict && spells_out(line.failure, rule)) return false;
  }
  Names dtypes = line.failure.dtypes == "*" ? Names{} : split_list(line.failure.dtypes);
  if (!dtypes.empty() && scope.entry == nullptr) return false;
  for (const std::string_view part : absl::StrSplit(line.cases, absl::ByAnyChar(",/"))) {
    const std::optional<c10::ScalarType> dtype = parse_dtype(part);
    if (dtype && dtype_name(*dtype) == part) dtypes.emplace_back(part);
  }
  return std::ranges::all_of(dtypes, [&](const std::string& dtype) {
    return std::ranges::any_of(raw,
                               [&](auto& result) { return matches_glob(dtype, result.dtype); });
  });
}

// A later LibTorch may have mended what an entry expects, and that is no fault of the run's.
bool is_unverified_here(const Expectation& line, const OpInfo* entry) {
  return line.file.empty() && entry != nullptr && !entry->verified_on.empty() &&
         std::ranges::none_of(split_list(entry->verified_on), [](const std::string& release) {
           return torch_version_within(release, release);
         });
}

// Some doubts among conclusions do not make an operator `unchecked`.
bool may_hide(const ExpectedFailure& failure, const Result& result) {
  return did_not_finish(result.verdict) ||
         (result.verdict == Verdict::Inconclusive && failure.rule != to_string(Verdict::Unchecked));
}

// The places of the results that the line is about, if they show it to be stale under `checks`.
std::optional<std::vector<size_t>> witnesses_against(const Expectation& line, const Names& checks,
                                                     const ExpectationScope& scope,
                                                     const std::vector<Result>& raw) {
  std::vector<size_t> places;
  bool was_judged = false;
  for (size_t i = 0; i < raw.size(); ++i) {
    const Result& result = raw[i];
    if (!contains(checks, result.check)) continue;
    const bool was_declined = result.verdict == Verdict::NotApplicable;
    const bool has_no_cases =
        result.name == scope.op && (was_declined || result.verdict == Verdict::Unchecked);
    if (has_no_cases) return std::nullopt;
    if (!in_scope(line, scope, result)) continue;
    if (shows(line.failure, result) || may_hide(line.failure, result)) return std::nullopt;
    places.push_back(i);
    was_judged = was_judged || !was_declined;
  }
  const bool is_stale = places.empty() ? line.op == scope.op : was_judged;
  return is_stale ? std::optional(places) : std::nullopt;
}

void mark(Result& result, const Expectation& line, const Names& checks, bool mended) {
  if (result.stale.empty()) result.reason.clear();
  absl::StrAppend(&result.reason, result.stale.empty() ? "" : "\n",
                  line.file.empty() ? "the entry" : absl::StrCat(line.file, ":", line.line),
                  " expects ", line.failure.rule, ", but ",
                  mended ? "no case shows it" : "it matches no case",
                  ". Remove or narrow it. Its reason: ", line.failure.reason);
  result.stale.push_back({line.file, line.line, line.text, checks, mended});
  result.verdict = Verdict::UnexpectedPass;
}

// The result that stands in where there is no pass to mark. Lines of one rule share it.
Result& stand_in(const Expectation& line, const std::string& check, std::vector<Result>& judged) {
  Result blank{.name = absl::StrCat(line.op, "/expected ", line.failure.rule),
               .op = line.op,
               .check = check};
  const auto found = std::ranges::find_if(judged, [&](const Result& result) {
    return result.name == blank.name && result.check == check;
  });
  return found != judged.end() ? *found : judged.emplace_back(std::move(blank));
}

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

void mark_stale(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                const std::vector<Result>& raw, std::vector<Result>& judged) {
  for (const Expectation& line : lines) {
    if (is_unverified_here(line, scope.entry) || !ran_what_it_names(line, scope, raw)) continue;
    for (const Names& checks : judged_checks(line, scope.checks)) {
      // A line that names no device may be about the CPU's kernel.
      if (scope.moves_samples && line.failure.devices == "*" && !contains(checks, "device"))
        continue;
      std::optional<std::vector<size_t>> places = witnesses_against(line, checks, scope, raw);
      if (!places) continue;
      const bool mended = !places->empty();
      std::erase_if(*places, [&](size_t i) { return raw[i].verdict != Verdict::Pass; });
      for (const size_t i : *places) mark(judged[i], line, checks, mended);
      if (places->empty()) mark(stand_in(line, checks.front(), judged), line, checks, mended);
    }
  }
}

bool needs_default_checks(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                          const std::vector<Result>& results) {
  if (!scope.whole) return false;
  const auto ran = [&](const std::string& check) { return contains(scope.checks, check); };
  for (const Expectation& line : relevant(scope, lines, results)) {
    for (const Names& checks : judged_checks(line, default_check_names())) {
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

Names checks_left(const Expectation& line, const Names& stale) {
  Names left;
  for (const std::string& pattern : split_list(line.failure.checks)) {
    const auto fits = [&](const std::string& check) { return matches_glob(pattern, check); };
    if (const Names group = group_of(pattern); !group.empty()) {
      if (!contains_all(stale, group)) left.push_back(pattern);
    } else if (pattern == "compiled" && contains(stale, kReferenceCheck)) {
      continue;  // See `relevant`.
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
