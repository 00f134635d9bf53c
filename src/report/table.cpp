#include "report/table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <optional>

#include "report/causes.h"
#include "report/text_parts.h"

namespace cct {
namespace {

constexpr size_t kMostRowsThatPass = 40;
constexpr size_t kWidestColumn = 48;

// How many of one operator's results under one check have each verdict.
using Tally = std::map<Verdict, int64_t>;
using Tallies = std::map<std::string_view, Tally>;  // By check.

struct Cell {
  std::string text{};
  std::string_view color{};
};
using Row = std::vector<Cell>;

bool has_failure(const Tallies& tallies) {
  return std::ranges::any_of(tallies, [](const auto& of_check) {
    return std::ranges::any_of(of_check.second,
                               [](const auto& counted) { return is_failure(counted.first); });
  });
}

// The most telling verdict, and its share. Only failures are in capitals.
Cell cell_of(const Tally& tally) {
  int64_t total = 0;
  int64_t failures = 0;
  std::optional<Verdict> failure;
  for (const auto& [verdict, count] : tally) {
    total += count;
    if (!is_failure(verdict)) continue;
    failures += count;
    failure = failure ? Verdict::Violation : verdict;  // Several kinds are just "FAIL".
  }
  if (failure) return {absl::StrCat(label_of(*failure), " ", failures, "/", total), kRed};
  for (const Verdict verdict : {Verdict::ExpectedFailure, Verdict::Pass, Verdict::Inconclusive}) {
    if (!tally.contains(verdict)) continue;
    return {
        absl::StrCat(absl::AsciiStrToLower(label_of(verdict)), " ", tally.at(verdict), "/", total),
        color_of(verdict)};
  }
  return {tally.empty() ? "-" : "n/a", kDim};
}

size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

std::string lay_out(const std::vector<Row>& rows, TextStyle style) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      // One long name pushes only its own row aside.
      const size_t width = width_of(row[i].text);
      if (width <= kWidestColumn) widths[i] = std::max(widths[i], width);
    }
  }
  std::string out;
  for (const Row& row : rows) {
    size_t gap = 2;  // An indent too, so that no name can pass for a heading.
    for (size_t i = 0; i < row.size(); ++i) {
      const auto& [text, color] = row[i];
      absl::StrAppend(&out, std::string(gap, ' '),
                      color.empty() ? text : paint(text, color, style));
      gap = 2 + widths[i] - std::min(widths[i], width_of(text));
    }
    out += '\n';
  }
  return out;
}

}  // namespace

std::string format_table(std::span<const Result> results, bool every_row, TextStyle style) {
  std::map<std::string_view, Tallies> operators;
  for (const Result& result : results) ++operators[result.op][result.check][result.verdict];
  const std::vector<std::string> checks = checks_of(results);
  every_row = every_row || operators.size() <= kMostRowsThatPass;

  std::vector<Row> rows = {Row(1)};
  for (const std::string& check : checks) rows[0].push_back({one_line(check), kBold});
  int64_t unlisted = 0;
  for (auto& [op, tallies] : operators) {
    if (!every_row && !has_failure(tallies)) {
      ++unlisted;
      continue;
    }
    Row& row = rows.emplace_back(Row{{one_line(op)}});
    for (const std::string& check : checks) row.push_back(cell_of(tallies[check]));
  }

  const bool has_rows = rows.size() > 1;
  std::string out = has_rows ? lay_out(rows, style) : "";
  if (unlisted > 0) {
    absl::StrAppend(&out, "No failure in ",
                    counted(unlisted, has_rows ? "other operator" : "operator"), ".\n");
  }
  return out;
}

}  // namespace cct
