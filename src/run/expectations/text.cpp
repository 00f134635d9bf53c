#include "run/expectations/text.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <ranges>
#include <vector>

#include "run/expectations/expectations.h"

namespace cct {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr size_t kNone = std::string_view::npos;

std::string_view line_end_of(std::string_view text) {
  if (absl::StrContains(text, "\r\n")) return "\r\n";
  return absl::StrContains(text, '\r') ? "\r" : "\n";
}

size_t start_of_line(std::string_view text, size_t at) {
  return text.substr(0, at).find_last_of("\r\n") + 1;
}

size_t end_of_line(std::string_view text, size_t at) {
  return std::min(text.find_first_of("\r\n", at), text.size());
}

// Removes the comma that goes with the record from `start` to `end`. Returns where that starts now.
size_t erase_comma(std::string& text, size_t start, size_t end) {
  const std::string code = without_comments(text);
  const size_t next = code.find_first_not_of(kSpace, end);
  const size_t previous = std::string_view(code).substr(0, start).find_last_not_of(kSpace);
  if (next != kNone && code[next] == ',') {
    text.erase(next, 1);
  } else if (previous != kNone && code[previous] == ',') {
    text.erase(previous, 1);
    --start;
  }
  return start;
}

void erase_line_if_blank(std::string& text, size_t at) {
  const size_t start = start_of_line(text, at);
  const size_t end = end_of_line(text, at);
  if (text.find_first_not_of(kSpace, start) < end) return;
  text.erase(start, end - start + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1));
}

struct Edit {
  size_t start = 0;
  std::string_view record{};
  std::string replacement{};
};

void apply(const Edit& edit, std::string& text) {
  const std::string_view line_end = line_end_of(text);
  const bool is_comment = edit.replacement.starts_with("//");
  size_t start = edit.start;
  if (edit.replacement.empty() || is_comment) {
    start = erase_comma(text, start, start + edit.record.size());
  }
  std::string replacement;
  for (const std::string_view comment : comments_in(edit.record)) {
    absl::StrAppend(&replacement, comment, line_end);
  }
  replacement += edit.replacement;
  const size_t end = start + edit.record.size();
  if (is_comment && text.find_first_not_of(kSpace, end) < end_of_line(text, end)) {
    replacement += line_end;
  }
  text.replace(start, edit.record.size(), replacement);
  erase_line_if_blank(text, start + replacement.size());
}

}  // namespace

std::string edit_records(std::string_view text,
                         absl::FunctionRef<std::string(const JsonRecord&)> edit) {
  std::vector<Edit> edits;
  const auto visit = [&](const JsonRecord& record) {
    std::string replacement = edit(record);
    if (replacement == record.text) return;
    const auto start = static_cast<size_t>(record.text.data() - text.data());
    edits.push_back({start, record.text, std::move(replacement)});
  };
  std::vector<std::string> errors;
  read_records("", text, kExpectationFormat, visit, errors);
  std::string edited(text);
  for (const Edit& each : std::views::reverse(edits)) apply(each, edited);
  return edited;
}

std::string append_records(std::string text, std::string_view lines) {
  if (lines.empty()) return text;
  const std::string line_end(line_end_of(text));
  const std::vector<std::string_view> records = absl::StrSplit(lines, '\n', absl::SkipEmpty());
  const std::string code = without_comments(text);
  const size_t last = code.find_last_not_of(kSpace);
  if (last == kNone || code[last] != ']') {
    if (!text.empty() && !text.ends_with('\n') && !text.ends_with('\r')) text += line_end;
    const size_t last_line = start_of_line(text, text.find_last_not_of(kSpace) + 1);
    const bool ends_with_fence = text.compare(last_line, 3, "```") == 0;
    return text.insert(ends_with_fence ? last_line : text.size(),
                       absl::StrJoin(records, line_end) + line_end);
  }
  const bool bracket_starts_line =
      code.find_first_not_of(kSpace, start_of_line(code, last)) == last;
  text.insert(bracket_starts_line ? start_of_line(code, last) : last,
              absl::StrCat(bracket_starts_line ? "" : line_end, "  ",
                           absl::StrJoin(records, absl::StrCat(",", line_end, "  ")), line_end));
  const size_t previous = code.find_last_not_of(kSpace, last - 1);
  if (code[previous] == '}') text.insert(previous + 1, ",");
  return text;
}

}  // namespace cct
