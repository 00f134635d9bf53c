#include "report/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <map>
#include <ostream>

#include "core/text.h"
#include "report/locations.h"
#include "sample/utf8.h"

namespace cct {
namespace {

constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";

// In the order of `Verdict`.
constexpr std::array<std::string_view, 10> kLabels = {"PASS",    "FAIL",         "XFAIL", "XPASS",
                                                      "N/A",     "INCONCLUSIVE", "ERROR", "CRASH",
                                                      "TIMEOUT", "UNCHECKED"};

constexpr size_t kReasonsShown = 10;

using Lines = std::vector<std::string>;

std::string paint(std::string_view text, std::string_view color, TextStyle style) {
  return style.color ? absl::StrCat("\x1b[", color, "m", text, "\x1b[0m") : std::string(text);
}

std::string_view color_of(Verdict verdict) {
  if (is_failure(verdict)) return kRed;
  return verdict == Verdict::Pass ? kGreen : kYellow;
}

std::string one_line(std::string_view text) {
  return absl::StrReplaceAll(printable(text), {{"\n", "\\n"}});
}

// Later lines are indented, so that none can pass for a heading.
std::string paragraph(std::string_view text) {
  return absl::StrReplaceAll(printable(absl::StripTrailingAsciiWhitespace(text)), {{"\n", "\n  "}});
}

std::string indented(std::string_view lines) {
  return lines.empty() ? "" : absl::StrCat("\n  ", absl::StrReplaceAll(lines, {{"\n", "\n  "}}));
}

std::string counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// The case's name, without the operator's if it starts with that.
std::string_view sample_name(const Result& result) {
  const std::string_view name = result.name;
  const std::string dotted = absl::StrReplaceAll(result.op, {{"::", "."}});
  for (const std::string& prefix : {result.op + "/", dotted + "/"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name == result.op ? "" : name;
}

std::string heading(const Result& result, Verdict verdict, std::string_view what, TextStyle style) {
  const std::string_view sample = sample_name(result);
  Lines parts = {result.op, sample.empty() ? "" : absl::StrCat("sample ", sample), result.check};
  std::erase(parts, "");
  const std::string title =
      absl::StrCat(absl::StrJoin(parts, ", "), what.empty() ? "" : ": ", what);
  return absl::StrCat(paint(kLabels.at(static_cast<size_t>(verdict)), color_of(verdict), style),
                      " ", paint(one_line(title), kBold, style));
}

std::string permutation_count(const Result& result) {
  return absl::StrCat(
      counted(result.permutations, "permutation"), result.exhaustive ? "" : "; not exhaustive",
      result.left_out == 0 ? "" : absl::StrCat("; ", result.left_out, " illegal left out"));
}

void add_frames(const std::vector<Frame>& frames, TextStyle style, Lines& lines) {
  for (size_t i = 0; i < frames.size(); ++i) {
    const Frame& frame = frames[i];
    const std::string prefix = absl::StrCat("  #", i, " ");
    lines.push_back(prefix + one_line(frame.function.empty() ? "??" : frame.function));
    if (!frame.file.empty()) {
      std::string place = one_line(relative_source_path(frame.file));
      if (frame.line > 0) absl::StrAppend(&place, ":", frame.line);
      absl::StrAppend(&lines.back(), "  ", paint(place, kDim, style));
    }
    const std::string source = one_line(absl::StripAsciiWhitespace(frame.source));
    if (!source.empty()) lines.push_back(std::string(prefix.size() + 2, ' ') + source);
  }
}

// The phase goes unsaid where the check's name says it.
std::string describe_place(const Result& result, const Finding& finding) {
  const bool implied =
      finding.phase == result.check || (finding.phase == "forward" && result.check == "operator");
  Lines parts;
  if (!finding.phase.empty() && !implied) parts.push_back("phase " + finding.phase);
  if (!finding.node.empty()) parts.push_back("node " + finding.node);
  return parts.empty() ? "" : "In " + absl::StrJoin(parts, ", ");
}

std::string clause(const std::vector<std::string>& slots, std::string_view state) {
  return absl::StrCat(join_as_prose(slots), slots.size() == 1 ? " is " : " are ", state);
}

void add_reasons(const Report& report, Verdict verdict, std::string& out) {
  std::map<std::string_view, int64_t> counts;
  int64_t left = 0;
  for (const Result& result : report.results) {
    if (result.verdict != verdict || result.reason.empty()) continue;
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
  std::array<int64_t, kLabels.size()> counts{};
  for (const Result& result : report.results) ++counts.at(static_cast<size_t>(result.verdict));
  Lines parts;
  for (size_t i = 0; i < counts.size(); ++i) {
    const auto verdict = static_cast<Verdict>(i);
    const std::string part = absl::StrCat(counts.at(i), " ", to_string(verdict));
    parts.push_back(paint(part, counts.at(i) == 0 ? kDim : color_of(verdict), style));
  }
  return absl::StrJoin(parts, ", ");
}

// Terminals obey C0 and C1 controls, and XML has no place for U+FFFE and U+FFFF.
bool is_printable(std::string_view character) {
  if (character.size() == 1) {
    return absl::ascii_isprint(character[0]) || character == "\n" || character == "\t";
  }
  return character >= "\xC2\xA0" && character != "\xEF\xBF\xBE" && character != "\xEF\xBF\xBF";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (length != 0 && is_printable(character)) {
      out += character;
    } else {
      for (const unsigned char byte : character) absl::StrAppendFormat(&out, "\\x%02x", byte);
    }
    text.remove_prefix(character.size());
  }
  return out;
}

std::string describe_condition(const Result& result, const Finding& finding) {
  Lines clauses;
  if (!finding.wrapped.empty()) clauses.push_back(clause(finding.wrapped, "wrapped"));
  if (!finding.plain.empty()) clauses.push_back(clause(finding.plain, "plain"));
  if (finding.only_under_mode) clauses.emplace_back("factory results are wrapped");
  const bool counts = finding.failing > 0 && result.permutations > 0 && !result.slots.empty();
  const std::string share =
      counts ? absl::StrCat(finding.failing, " of ", permutation_count(result)) : "";
  if (clauses.empty()) return counts ? absl::StrCat("Fails in ", share, ".") : "";
  return absl::StrCat("Fails when ", absl::StrJoin(clauses, " and "),
                      counts ? absl::StrCat(" (", share, ")") : "", ".");
}

std::string format_finding(const Result& result, const Finding& finding, TextStyle style) {
  Lines lines;
  const auto add = [&](std::string_view label, std::string_view text) {
    if (text.empty()) return;
    lines.push_back((label.empty() ? "" : paint(label, kBold, style) + " ") + paragraph(text));
  };
  add("", finding.message.empty() && !finding.at.empty() ? "At " + finding.at : finding.message);
  add("", describe_condition(result, finding));
  if (finding.only_under_mode) {
    add("", "Seen only under the mode: a subclass passed as an argument does not meet it.");
  }
  add("", describe_place(result, finding));
  add_frames(finding.frames, style, lines);
  for (const Note& note : finding.notes) {
    add("", note.text);
    add_frames(note.frames, style, lines);
  }
  add("Expected:", finding.expected);
  add("Fix:", finding.fix);
  add("Rerun:", finding.rerun);
  if (finding.rerun.starts_with("cct ") && !finding.examples.empty()) {
    add("", absl::StrCat("  Add --permutation ", shell_quote(finding.examples.front()),
                         " for one failing permutation alone."));
  }
  return absl::StrJoin(lines, "\n");
}

std::string format_result(const Result& result, TextStyle style) {
  Lines blocks;
  // A dead worker's finding says all that its reason does.
  const bool told =
      !result.findings.empty() && result.findings[0].rule == to_string(result.verdict);
  if (!result.reason.empty() && !told) {
    blocks.push_back(heading(result, result.verdict, "", style) + ": " + paragraph(result.reason));
  } else if (result.findings.empty()) {
    const std::string count = result.permutations > 0 ? permutation_count(result) : "";
    blocks.push_back(heading(result, result.verdict, count, style));
  }
  for (const Finding& finding : result.findings) {
    const Verdict verdict = finding.expected.empty() ? result.verdict : Verdict::ExpectedFailure;
    blocks.push_back(heading(result, verdict, finding.rule, style) +
                     indented(format_finding(result, finding, style)));
  }
  if (!result.operators.empty() && is_failure(result.verdict)) {
    blocks.push_back("  The program calls " + one_line(join_as_prose(result.operators)) + ".");
  }
  return absl::StrJoin(blocks, "\n");
}

std::string format_summary(const Report& report, TextStyle style) {
  std::string out;
  add_reasons(report, Verdict::Pass, out);
  add_reasons(report, Verdict::NotApplicable, out);
  add_reasons(report, Verdict::Inconclusive, out);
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
  absl::StrAppend(&out, ": ", count_verdicts(report, style), "\n");
  if (!report.input_errors.empty()) {
    const std::string errors = counted(std::ssize(report.input_errors), "input");
    absl::StrAppend(&out, paint(errors + " could not be read.", kRed, style), "\n");
  }
  if (!report.complete) absl::StrAppend(&out, paint(kInterrupted, kRed, style), "\n");
  return out;
}

std::string to_string(const Result& result) { return format_result(result); }

std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << to_string(result);
}

}  // namespace cct
