#include <absl/strings/str_format.h>

#include <algorithm>
#include <iostream>

#include "base/text.h"
#include "command.h"
#include "run/target.h"
#include "subject/checks.h"
#include "subject/codec.h"
#include "subject/rule_book.h"
#include "subject/severity.h"

namespace cct::cli {
namespace {

// The manual's entries, and one for each rule that a loaded check declares.
std::vector<RuleEntry> known_entries() {
  std::vector<RuleEntry> entries = rule_book();
  for (const Check::Rule& rule : all_rules()) {
    if (std::ranges::find(entries, rule.name, &RuleEntry::name) != entries.end()) continue;
    entries.push_back({.name = rule.name,
                       .topic = "Loaded checks",
                       .summary = rule.description,
                       .text = rule.description});
  }
  return entries;
}

std::string overview_of(const std::vector<RuleEntry>& entries) {
  std::string text;
  std::string_view topic;
  for (const RuleEntry& entry : entries) {
    if (entry.topic != topic) text += (text.empty() ? "" : "\n") + entry.topic + "\n";
    topic = entry.topic;
    absl::StrAppendFormat(&text, "  %-23s %s\n", entry.name, entry.summary);
  }
  return text;
}

// Reports have these words beside the rules' names, so they are asked for too.
void refuse_other_words(const std::string& word) {
  const auto refuse_as = [&](std::string_view kind, std::string_view anchor) {
    refuse("'", word, "' is a ", kind, " and not a rule. See docs/reference/checks.md", anchor,
           ".");
  };
  if (parse_verdict(word)) refuse_as("verdict", "#verdicts");
  if (word == kWrong || word == kFragile) refuse_as("severity", "#wrong-and-fragile");
  if (word == kSamplesCheck || find_checks({word}).ok()) refuse_as("check", "");
}

std::string page_of(const std::string& rule, const std::vector<RuleEntry>& entries) {
  const auto entry = std::ranges::find(entries, rule, &RuleEntry::name);
  if (entry == entries.end()) {
    refuse_other_words(rule);
    refuse("there is no rule '", rule, "'.",
           did_you_mean(rule, names_of(entries, &RuleEntry::name)));
  }
  return entry->name + "\n\n" + entry->text + "\n" +
         (entry->background.empty() ? "" : "\n" + entry->background + "\n");
}

int explain(const Arguments& arguments) {
  const std::vector<RuleEntry> entries = known_entries();
  std::cout << printable(arguments.operands.empty() ? overview_of(entries)
                                                    : page_of(arguments.operands[0], entries));
  return kExitClean;
}

const bool has_explain = register_command({
    .name = "explain",
    .summary = "Say what a rule means, with a faulty and a fixed example",
    .operands = {.name = "RULE",
                 .help = "the name in a finding, such as gradient_mismatch. Without one, it lists "
                         "every rule",
                 .max = 1},
    .flags = [] { return std::vector<Flag>{flags::kLoad}; },
    .run = explain,
});

}  // namespace
}  // namespace cct::cli
