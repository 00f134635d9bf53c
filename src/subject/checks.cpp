#include "subject/checks.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/python.h"
#include "base/text.h"
#include "subject/advice.h"
#include "subject/operators.h"
#include "subject/severity.h"

namespace cct {
namespace {

constexpr auto kDefaultChecks =
    std::to_array<std::string_view>({"operator", "backward", "forward_ad", "double_backward",
                                     "gradcheck", "schema", "meta", "layout", "vmap", "modes"});
constexpr auto kComplianceChecks = std::span(kDefaultChecks).first<4>();

std::map<std::string, std::unique_ptr<Check>, std::less<>>& registered_checks() {
  static auto* const checks = new std::map<std::string, std::unique_ptr<Check>, std::less<>>();
  return *checks;
}

}  // namespace

int gravity_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::NotApplicable:
      return 0;
    case Verdict::Pass:
      return 1;
    case Verdict::Violation:
      return 4;
    default:
      return is_failure(verdict) ? 3 : 2;
  }
}

bool is_same_fault(const Finding& a, const Finding& b) {
  return std::tie(a.rule, a.at, a.node) == std::tie(b.rule, b.at, b.node) &&
         (a.frames.empty() || b.frames.empty() || a.frames.front() == b.frames.front());
}

std::vector<std::string> Check::reproducer_lines(const Options& /*options*/) const { return {}; }

bool register_check(std::unique_ptr<Check> check) {
  TORCH_CHECK(check != nullptr, "cannot register a null check");
  const std::string name = check->name();
  TORCH_CHECK(registered_checks().try_emplace(name, std::move(check)).second, "a check named '",
              name, "' is registered already");
  return true;
}

std::vector<const Check*> all_checks() {
  std::vector<const Check*> checks;
  for (const auto& [name, check] : registered_checks()) checks.push_back(check.get());
  std::ranges::stable_sort(checks, {}, [](const Check* check) {
    return std::pair(std::ranges::find(kDefaultChecks, check->name()),
                     std::ranges::find(kSubclassChecks, check->name()));
  });
  return checks;
}

std::vector<std::string> default_check_names() { return names_of(kDefaultChecks); }

std::vector<std::string> check_names_in(std::string_view name) {
  if (name == kComplianceGroup) return {kComplianceChecks.begin(), kComplianceChecks.end()};
  if (name == kSubclassGroup) return names_of(kSubclassChecks);
  if (name != kAllGroup) return {std::string(name)};
  return names_of(all_checks(), &Check::name);
}

std::vector<std::string> group_names() {
  return names_of(std::array{kComplianceGroup, kSubclassGroup, kAllGroup});
}

std::vector<std::string> checks_asked_for(const Options& options) {
  if (!options.checks.empty() || !options.settings.contains(kSubclassFlag)) return options.checks;
  return {std::string(kSubclassGroup)};
}

bool is_subclass_check(std::string_view name) { return contains(kSubclassChecks, name); }

bool is_compliance_check(std::string_view name) { return contains(kComplianceChecks, name); }

std::string compliance_check_of(std::string_view phase) {
  return std::string(phase == "forward" ? kComplianceChecks.front() : phase);
}

std::string origin_of(const Finding& finding, const std::string& reporter) {
  const bool is_passed_on =
      reporter == kVmapCheck && !(finding.wrapped.empty() && finding.plain.empty());
  return is_passed_on ? compliance_check_of(finding.phase) : reporter;
}

absl::StatusOr<std::vector<const Check*>> find_checks(const std::vector<std::string>& names) {
  if (names.empty()) return find_checks(default_check_names());
  std::vector<const Check*> checks;
  for (const std::string& word : names) {
    for (const std::string& name : check_names_in(absl::StripAsciiWhitespace(word))) {
      // Those have no class to check, unless one is named.
      if (is_subclass_check(name) && absl::StripAsciiWhitespace(word) == kAllGroup) continue;
      const auto found = registered_checks().find(name);
      if (found == registered_checks().end()) {
        std::vector<std::string> known = check_names_in(kAllGroup);
        std::ranges::move(group_names(), std::back_inserter(known));
        return absl::NotFoundError(
            absl::StrCat("unknown check '", name, "'.", did_you_mean(name, known)));
      }
      const Check* check = found->second.get();
      if (std::ranges::find(checks, check) == checks.end()) checks.push_back(check);
    }
  }
  return checks;
}

std::vector<Check::Rule> all_rules() {
  std::vector<Check::Rule> rules;
  for (const Check* check : all_checks()) {
    for (Check::Rule& rule : check->rules()) {
      if (std::ranges::find(rules, rule.name, &Check::Rule::name) == rules.end()) {
        rules.push_back(std::move(rule));
      }
    }
  }
  return rules;
}

Result run_check(const Check& check, const Subject& subject, const Sample& sample,
                 const Options& options) {
  Result result;
  try {
    result = check.run(subject, sample, options);
  } catch (const std::exception& error) {
    result = verdict_because(Verdict::Error, message_of(error));
  } catch (...) {
    result = verdict_because(Verdict::Error, "threw something that is not a std::exception");
  }
  result.op = subject.name();
  result.name = sample.name.empty() ? result.op : absl::StrCat(result.op, "/", sample.name);
  result.check = check.name();
  result.sample = sample.name;
  assign_severities(result);
  for (std::string& part : subject.unseen()) add_caveat(result, std::move(part));
  for (Finding& finding : result.findings) {
    if (python() == nullptr || !options.explain) break;
    if (finding.frames.empty()) finding.frames = python()->definition_at_fault(result.op, finding);
    advise_in_its_language(finding, is_users(result.op) && !python()->keys_of(result.op).empty());
  }
  return result;
}

Result verdict_because(Verdict verdict, std::string reason) {
  return {.verdict = verdict, .reason = std::move(reason)};
}

void add_reason(Result& result, std::string_view reason) {
  if (result.verdict == Verdict::Violation) {
    result.findings.front().notes.push_back(
        {absl::StrCat("Also: ", absl::StripSuffix(reason, "."), ".")});
    return;
  }
  absl::StrAppend(&result.reason, result.reason.empty() ? "" : "; ", reason);
}

void add_caveat(Result& result, std::string caveat) {
  if (!contains(result.caveats, caveat)) result.caveats.push_back(std::move(caveat));
}

Result join_results(std::vector<Result> results) {
  Result joined = *std::ranges::max_element(
      results, {}, [](const Result& result) { return gravity_of(result.verdict); });
  for (Result& result : results) {
    if (result.check == joined.check && result.name == joined.name) continue;
    for (std::string& caveat : result.caveats) add_caveat(joined, std::move(caveat));
    for (std::string& op : result.unsupported) {
      if (!contains(joined.unsupported, op)) joined.unsupported.push_back(std::move(op));
    }
    joined.exhaustive = joined.exhaustive && result.exhaustive;
    if (joined.verdict == Verdict::Pass)
      joined.resolution = std::max(joined.resolution, result.resolution);
    if (joined.findings.empty()) joined.permutations += result.permutations;
    // Beside a finding, that some other check did not apply is only noise.
    const bool is_telling = joined.findings.empty() || result.verdict != Verdict::NotApplicable;
    if (is_telling && !result.reason.empty() && result.reason != joined.reason) {
      absl::StrAppend(&joined.reason, joined.reason.empty() ? "" : "; ", result.check, " is ",
                      to_string(result.verdict), ": ", result.reason);
    }
    for (Finding& finding : result.findings) {
      const auto is_same = [&](const Finding& known) { return is_same_fault(known, finding); };
      if (std::ranges::any_of(joined.findings, is_same)) continue;
      // Its counts and examples are of that check's slots, not the joined result's.
      finding.notes.push_back({absl::StrCat("Found by the check ", result.check, ".")});
      finding.failing = 0;
      finding.examples.clear();
      joined.findings.push_back(std::move(finding));
    }
  }
  return joined;
}

}  // namespace cct
