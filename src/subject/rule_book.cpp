#include "subject/rule_book.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <regex>
#include <span>

namespace cct {
namespace {

constexpr std::string_view kRulesPage =
#include "rules.inc"
    ;

std::string first_sentence_of(const std::string& text) {
  return text.substr(0, std::min(text.find(". "), text.find(".\n")) + 1);
}

std::string as_plain_text(std::string_view markdown) {
  static const std::regex link(R"(\[([^\]]+)\]\(([^)]+)\))");
  return std::regex_replace(std::string(absl::StripAsciiWhitespace(markdown)), link,
                            "$1 (docs/reference/$2)");
}

// Each piece after a heading's marker, as its title and its body.
std::vector<std::pair<std::string_view, std::string_view>> sections_of(std::string_view markdown,
                                                                       std::string_view marker) {
  const std::vector<std::string_view> pieces = absl::StrSplit(markdown, marker);
  std::vector<std::pair<std::string_view, std::string_view>> sections;
  for (const std::string_view piece : std::span(pieces).subspan(1)) {
    sections.push_back(absl::StrSplit(piece, absl::MaxSplits('\n', 1)));
  }
  return sections;
}

std::vector<RuleEntry> read_rule_book() {
  std::vector<RuleEntry> entries;
  for (const auto& [topic, section] : sections_of(kRulesPage, "\n## ")) {
    const std::string background = as_plain_text(section.substr(0, section.find("\n### ")));
    for (const auto& [title, body] : sections_of(section, "\n### `")) {
      const std::string text = as_plain_text(body);
      entries.push_back({.name = std::string(absl::StripSuffix(title, "`")),
                         .topic = std::string(topic),
                         .summary = first_sentence_of(text),
                         .text = text,
                         .background = background});
    }
  }
  return entries;
}

}  // namespace

const std::vector<RuleEntry>& rule_book() {
  static const std::vector<RuleEntry> book = read_rule_book();
  return book;
}

std::vector<Check::Rule> documented_rules(std::initializer_list<std::string_view> names,
                                          std::vector<Check::Rule> shared) {
  std::vector<Check::Rule> rules = std::move(shared);
  for (const std::string_view name : names) {
    const auto entry = std::ranges::find(rule_book(), name, &RuleEntry::name);
    TORCH_INTERNAL_ASSERT(entry != rule_book().end(), "docs/reference/rules.md lacks ", name);
    rules.push_back({.name = entry->name, .description = entry->summary});
  }
  return rules;
}

}  // namespace cct
