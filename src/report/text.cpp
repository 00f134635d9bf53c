#include "report/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <ostream>

#include "base/text.h"
#include "report/locations.h"
#include "report/text_parts.h"
#include "subject/severity.h"

namespace cct {
namespace {

using Lines = std::vector<std::string>;

// Later lines are indented, so that none can pass for a heading.
std::string paragraph(std::string_view text) {
  return absl::StrReplaceAll(printable(absl::StripTrailingAsciiWhitespace(text)), {{"\n", "\n  "}});
}

std::string indented(std::string_view lines) {
  return lines.empty() ? "" : absl::StrCat("\n  ", absl::StrReplaceAll(lines, {{"\n", "\n  "}}));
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
  if (!result.candidate.empty()) {
    parts = {absl::StrCat(result.candidate, " against ", result.op), parts[1],
             matches_any("compiled,reference,samples", result.check) ? "" : result.check};
  }
  std::erase(parts, "");
  const std::string title =
      absl::StrCat(absl::StrJoin(parts, ", "), what.empty() ? "" : ": ", what);
  return absl::StrCat(paint(label_of(verdict), color_of(verdict), style), " ",
                      paint(one_line(title), kBold, style));
}

std::string severity_tag(const Finding& finding, TextStyle style) {
  if (finding.severity.empty()) return "";
  return " " +
         paint("[" + one_line(finding.severity) + "]", is_fragile(finding) ? kDim : kRed, style);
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

}  // namespace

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
  add("", describe_place(result, finding));
  add_frames(finding.frames, style, lines);
  for (const Note& note : finding.notes) {
    add("", note.text);
    add_frames(note.frames, style, lines);
  }
  if (is_fragile(finding)) {
    add("Fragile:", "it works in plain eager code, and breaks under " + finding.breaks_under + ".");
  }
  add("Expected:", finding.expected);
  add("Fix:", finding.fix);
  add("Rerun:", finding.rerun);
  if (matches_any("cct *,python -m cct *", finding.rerun) && !finding.examples.empty()) {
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
  std::vector<Finding> findings = result.findings;
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(!finding.expected.empty(), is_fragile(finding));
  });
  for (const Finding& finding : findings) {
    const Verdict verdict = finding.expected.empty() ? result.verdict : Verdict::ExpectedFailure;
    blocks.push_back(heading(result, verdict, finding.rule, style) + severity_tag(finding, style) +
                     indented(format_finding(result, finding, style)));
  }
  if (!result.operators.empty() && is_failure(result.verdict)) {
    blocks.push_back("  The program calls " + one_line(join_as_prose(result.operators)) + ".");
  }
  return absl::StrJoin(blocks, "\n");
}

std::string to_string(const Result& result) {
  std::string text = format_result(result);
  for (const std::string& caveat : result.caveats) text += "\nNOTE " + one_line(caveat) + ".";
  return text;
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << to_string(result);
}

}  // namespace cct
