#include "subject/advice.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/text.h"

namespace cct {
namespace {

std::string with_word(std::string_view text, std::string_view word) {
  return absl::StrReplaceAll(text, {{"$", word}});
}

}  // namespace

std::string advice(AdviceKey key, std::string_view word) { return with_word(key.row->cpp, word); }

std::string usual_advice(std::string_view rule) {
  const auto* row = std::ranges::find(kAdvice, rule, &Advice::key);
  return row == kAdvice.end() ? "" : std::string(row->cpp);
}

void advise_in_its_language(Finding& finding, bool has_python_kernel) {
  const auto located = std::ranges::find_if(finding.frames, &Frame::line);
  const bool is_python =
      located == finding.frames.end() ? has_python_kernel : matches_any("*.py,<*", located->file);
  if (!is_python) return;
  for (const Advice& row : kAdvice) {
    const std::pair<std::string_view, std::string_view> around = absl::StrSplit(row.cpp, '$');
    std::string_view word = finding.fix;
    if (!row.python.empty() && absl::ConsumePrefix(&word, around.first) &&
        absl::ConsumeSuffix(&word, around.second)) {
      finding.fix = with_word(row.python, absl::StrReplaceAll(word, {{"aten::", ""}}));
      return;
    }
  }
}

}  // namespace cct
