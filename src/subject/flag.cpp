#include "subject/flag.h"

#include <absl/strings/str_replace.h>

#include <cmath>

#include "base/text.h"

namespace cct {

double amount(const std::string& text) {
  double number = 0;
  if (absl::SimpleAtod(text, &number) && std::isfinite(number) && number >= 0) return number;
  throw WrongValue("a number from 0 up");
}

std::vector<std::string> Arguments::texts(std::string_view flag, Times times) const {
  const auto found = given.find(flag);
  if (found == given.end()) return {};
  if (times != Times::CommaSeparated) return found->second;
  std::vector<std::string> items;
  for (const std::string& list : found->second) {
    for (const std::string& item : split_list(list)) {
      if (!contains(items, item)) items.push_back(item);
    }
  }
  if (items.empty()) refuse(spell(flag), " takes names with commas between them, and has none.");
  return items;
}

std::string Arguments::spell(std::string_view flag) const {
  return prefix + absl::StrReplaceAll(flag, {{"-", prefix == "--" ? "-" : "_"}});
}

std::string Arguments::repeat(const Flag& flag) const {
  std::string words;
  for (const std::string& value : texts(flag.name)) {
    absl::StrAppend(&words, " ", spell(flag.name));
    if (flag.value_name.empty()) continue;
    absl::StrAppend(&words, prefix == "--" ? " " : "=", shell_quote(value));
  }
  return words;
}

void Arguments::refuse_any(std::initializer_list<std::string_view> flags,
                           std::string_view why) const {
  for (const std::string_view flag : flags) {
    if (has(flag)) refuse(spell(flag), " has no effect ", why, ".");
  }
}

std::vector<Flag> operator+(std::vector<Flag> first, const std::vector<Flag>& second) {
  for (const Flag& flag : second) {
    if (std::ranges::count(first, flag.name, &Flag::name) == 0) first.push_back(flag);
  }
  return first;
}

}  // namespace cct
