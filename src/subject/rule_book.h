#pragma once

#include <cct/check.h>

#include <initializer_list>

namespace cct {

// What docs/reference/rules.md says of a rule, as text for a terminal. That page is compiled in, so
// that the manual, `cct explain` and the reports cannot disagree.
struct RuleEntry {
  std::string name{};
  std::string topic{};    // The heading of its section.
  std::string summary{};  // The first sentence of `text`.
  std::string text{};
  std::string background{};  // What its section says of all its rules.
};

// In the page's order. The verdicts that stand in for a rule, such as `crash`, are there too.
const std::vector<RuleEntry>& rule_book();

// For a built-in check's `rules()`: the named rules, after `shared`. Throws if one has no entry.
std::vector<Check::Rule> documented_rules(std::initializer_list<std::string_view> names,
                                          std::vector<Check::Rule> shared = {});

}  // namespace cct
