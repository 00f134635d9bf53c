#include "report/summary.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/python.h"
#include "report/table.h"
#include "report/text_parts.h"
#include "report/unsupported.h"
#include "subject/severity.h"

namespace cct {
namespace {

constexpr size_t kReasonsShown = 10;

void add_reasons(const Report& report, Verdict verdict, std::string& out) {
  std::map<std::string_view, int64_t> counts;
  int64_t left = 0;
  for (const Result& result : report.results) {
    if (result.verdict != verdict || result.reason.empty() || !result.unsupported.empty()) continue;
    ++counts[result.reason];
    ++left;
  }
  if (counts.empty()) return;
  std::vector<std::pair<std::string_view, int64_t>> reasons(counts.begin(), counts.end());
  std::ranges::stable_sort(reasons, std::greater(), [](const auto& each) { return each.second; });
  reasons.resize(std::min(reasons.size(), kReasonsShown));
  absl::StrAppend(&out, to_string(verdict), verdict == Verdict::Pass ? " with a remark" : "",
                  ", by reason:\n");
  for (const auto& [reason, count] : reasons) {
    absl::StrAppendFormat(&out, "%8d  %s\n", count, one_line(reason));
    left -= count;
  }
  if (left == 0) return;
  const auto others = static_cast<int64_t>(counts.size() - reasons.size());
  absl::StrAppendFormat(&out, "%8d  %s (--json has every one)\n", left,
                        counted(others, "other reason"));
}

std::string count_verdicts(const Report& report, TextStyle style) {
  std::array<int64_t, kVerdictCount> counts{};
  for (const Result& result : report.results) ++counts.at(static_cast<size_t>(result.verdict));
  std::vector<std::string> parts;
  for (size_t i = 0; i < counts.size(); ++i) {
    const auto verdict = static_cast<Verdict>(i);
    if (counts.at(i) == 0) continue;
    parts.push_back(
        paint(absl::StrCat(counts.at(i), " ", to_string(verdict)), color_of(verdict), style));
  }
  return parts.empty() ? "" : ": " + absl::StrJoin(parts, ", ");
}

// Each once, with the operators that it is about.
std::string format_caveats(const Report& report, TextStyle style) {
  std::map<std::string_view, std::set<std::string>> by_text;
  for (const Result& result : report.results) {
    for (const std::string& caveat : result.caveats) by_text[caveat].insert(result.op);
  }
  std::string out;
  for (const auto& [text, operators] : by_text) {
    absl::StrAppend(&out, paint("NOTE", kBold, style), " ",
                    one_line(absl::StrCat(name_operators(operators), ": ", text)), ".\n");
  }
  return out;
}

// For a run of one subject, whose search has one result for all that passed.
std::string extent_of_search(const Report& report) {
  const auto is_of_search = [](const Result& result) {
    return result.name == result.op + "/search" && result.verdict == Verdict::Pass;
  };
  if (std::ranges::count_if(report.results, is_of_search) != 1) return "";
  return absl::StrCat(" (", one_line(std::ranges::find_if(report.results, is_of_search)->reason),
                      ")");
}

std::string format_counts(const Report& report, TextStyle style) {
  std::string out = format_unsupported(report) + format_caveats(report, style);
  int64_t permutations = 0;
  int64_t sampled = 0;
  for (const Result& result : report.results) {
    permutations += result.permutations;
    sampled += result.exhaustive ? 0 : 1;
  }
  absl::StrAppend(&out, counted(std::ssize(report.results), "result"));
  if (permutations > 0) absl::StrAppend(&out, " from ", counted(permutations, "permutation"));
  if (sampled > 0) absl::StrAppend(&out, " (", counted(sampled, "result"), " not exhaustive)");
  if (report.shard.count > 1) {
    absl::StrAppend(&out, " in shard ", report.shard.index, "/", report.shard.count);
  }
  absl::StrAppend(&out, count_verdicts(report, style), extent_of_search(report), "\n");
  if (!report.input_errors.empty()) {
    const std::string errors = counted(std::ssize(report.input_errors), "input");
    absl::StrAppend(&out, paint(errors + " could not be read.", kRed, style), "\n");
  }
  if (!report.complete) absl::StrAppend(&out, paint(kInterrupted, kRed, style), "\n");
  return out;
}

}  // namespace

std::string format_cause(const Cause& cause, TextStyle style) {
  Result example = *cause.example().result;
  example.findings.clear();
  if (const Finding* finding = cause.example().finding) {
    example.findings.push_back(*finding);
    if (!cause.is_fragile()) example.findings[0].severity = kWrong;  // By its consequences.
    // A remark on what the check left out would be a second heading, and is no part of the cause.
    if (example.verdict == Verdict::Violation) example.reason.clear();
  }
  const std::string extent = describe_extent(cause);
  return absl::StrCat(format_result(example, style), extent.empty() ? "" : "\n  ", extent);
}

std::string count_causes(std::span<const Result> results) {
  const int64_t failures = std::ranges::count_if(results, is_failure, &Result::verdict);
  if (failures < 2) return "";
  const std::vector<Cause> causes = causes_of(results);
  const int64_t fragile = std::ranges::count_if(causes, &Cause::is_fragile);
  return absl::StrCat(counted(failures, "failure"), " from ", counted(std::ssize(causes), "cause"),
                      fragile == 0 ? ""
                                   : absl::StrCat(", of which ", fragile,
                                                  fragile == 1 ? " is" : " are", " fragile"),
                      ". --verbose prints every result, and '", program_command(),
                      " explain RULE' says what a rule means.\n");
}

std::string format_summary(const Report& report, TextStyle style) {
  std::string out;
  add_reasons(report, Verdict::Pass, out);
  add_reasons(report, Verdict::NotApplicable, out);
  add_reasons(report, Verdict::Inconclusive, out);
  return out + format_counts(report, style);
}

std::string format_conclusion(const std::vector<Result>& failures, const Report& report,
                              bool verbose, TextStyle style) {
  if (!verbose && std::ranges::none_of(report.results, is_failure, &Result::verdict)) {
    return format_counts(report, style);
  }
  std::string text;
  for (const Cause& cause : causes_of(failures)) text += format_cause(cause, style) + "\n\n";
  if (!verbose) text += count_causes(report.results);
  if (report.results.size() > 1) text += format_table(report.results, verbose, style);
  return text + format_summary(report, style);
}

}  // namespace cct
