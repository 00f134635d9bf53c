#include "fuzz/statistics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "base/text.h"
#include "fuzz/symptom.h"

namespace cct::fuzz {
namespace {

constexpr size_t kMaxReasons = 1000;
constexpr size_t kLinesShown = 5;

double ratio(int64_t count, double whole) {
  return whole > 0 ? static_cast<double>(count) / whole : 0;
}

// The most frequent first.
std::string table(std::string_view heading, const Statistics::Counts& counts, size_t limit) {
  if (counts.empty()) return "";
  std::vector<std::pair<std::string, int64_t>> rows(counts.begin(), counts.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  std::string text = absl::StrCat(heading, ":\n");
  int64_t rest = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i < limit) {
      absl::StrAppendFormat(&text, "%8d  %s\n", rows[i].second, printable(rows[i].first));
    } else {
      rest += rows[i].second;
    }
  }
  if (rest > 0) {
    absl::StrAppendFormat(&text, "%8d  for %d other reasons (--verbose lists them)\n", rest,
                          rows.size() - limit);
  }
  return text;
}

// Inductor manages less than one.
std::string rate(int64_t programs, double seconds) {
  const double each_second = ratio(programs, seconds);
  return absl::StrFormat("%.*f", each_second < 10 ? 2 : 0, each_second);
}

}  // namespace

void Statistics::count(const Result& result) {
  ++verdicts[result.verdict];
  if (result.verdict != Verdict::NotApplicable && result.verdict != Verdict::Inconclusive) return;
  const std::string reason = absl::StrCat(to_string(result.verdict), ": ", outline(result.reason));
  ++not_judged[not_judged.size() < kMaxReasons || not_judged.contains(reason) ? reason : "other"];
}

std::string Statistics::progress() const {
  return absl::StrFormat("%d programs, %s a second, %d operators, %d findings", programs,
                         rate(programs, seconds), operators.size(), findings.size());
}

std::string Statistics::summary(bool complete) const {
  const size_t limit = complete ? SIZE_MAX : kLinesShown;
  const auto append_verdict = [](std::string* out, const auto& verdict) {
    absl::StrAppend(out, verdict.second, " ", to_string(verdict.first));
  };
  return absl::StrCat(
      table("Not judged", not_judged, limit), table("Known failures", known, limit),
      table("Ignored", ignored, SIZE_MAX), table("Findings", findings, SIZE_MAX),
      absl::StrFormat(
          "%d programs in %.1f s (%s programs/s), %.1f%% valid, %.1f nodes on average\n", programs,
          seconds, rate(programs, seconds), 100 * ratio(valid, static_cast<double>(programs)),
          ratio(nodes, static_cast<double>(valid))),
      absl::StrFormat("%d of %d operators exercised\n", operators.size(), operators_available),
      "Verdicts: ", verdicts.empty() ? "none" : absl::StrJoin(verdicts, ", ", append_verdict), "\n",
      findings.size(), findings.size() == 1 ? " distinct finding\n" : " distinct findings\n");
}

}  // namespace cct::fuzz
