#include "command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

namespace cct::cli {
namespace {

std::vector<Command>& command_table() {
  static std::vector<Command> table;
  return table;
}

[[noreturn]] void refuse_value(std::string_view flag, std::string_view wanted,
                               std::string_view value) {
  throw UsageError(absl::StrCat("--", flag, " takes ", wanted, ", and not '", value, "'."));
}

}  // namespace

bool Arguments::has(std::string_view flag) const { return flags.contains(flag); }

std::string Arguments::text(std::string_view flag, std::string fallback) const {
  const std::vector<std::string> values = all(flag);
  if (values.empty()) return fallback;
  return values.back();
}

void Arguments::refuse(std::initializer_list<std::string_view> idle_flags,
                       std::string_view why) const {
  for (const std::string_view flag : idle_flags) {
    if (has(flag)) throw UsageError(absl::StrCat("--", flag, " has no effect ", why, "."));
  }
}

std::vector<std::string> Arguments::all(std::string_view flag) const {
  const auto found = flags.find(flag);
  return found == flags.end() ? std::vector<std::string>{} : found->second;
}

std::vector<std::string> Arguments::list(std::string_view flag) const {
  std::vector<std::string> words;
  for (const std::string& value : all(flag)) {
    for (const std::string_view part : absl::StrSplit(value, ',', absl::SkipWhitespace())) {
      const std::string word(absl::StripAsciiWhitespace(part));
      if (std::ranges::count(words, word) == 0) words.push_back(word);
    }
  }
  if (has(flag) && words.empty()) refuse_value(flag, "names with commas between them", text(flag));
  return words;
}

int64_t Arguments::integer(std::string_view flag, int64_t fallback, int64_t min,
                           int64_t max) const {
  if (!has(flag)) return fallback;
  int64_t value = 0;
  if (!absl::SimpleAtoi(text(flag), &value) || value < min || value > max) {
    refuse_value(flag,
                 absl::StrCat("a whole number from ", min,
                              max == INT64_MAX ? " up" : absl::StrCat(" to ", max)),
                 text(flag));
  }
  return value;
}

double Arguments::number(std::string_view flag, double fallback) const {
  if (!has(flag)) return fallback;
  double value = 0;
  if (!absl::SimpleAtod(text(flag), &value) || !std::isfinite(value) || value < 0) {
    refuse_value(flag, "a number from 0 up", text(flag));
  }
  return value;
}

bool register_command(Command command) {
  std::vector<Command>& table = command_table();
  table.insert(std::ranges::upper_bound(table, command.name, {}, &Command::name),
               std::move(command));
  return true;
}

const std::vector<Command>& commands() { return command_table(); }

}  // namespace cct::cli
