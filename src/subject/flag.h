#pragma once

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <cct/options.h>

#include <limits>

#include "base/refusal.h"

// Typed flags, and the values that a front's user gave them. A mistake throws as `refuse` does.
namespace cct {

struct Arguments;

enum class Times : uint8_t { Once, Many, CommaSeparated };

// A flag as a front sees it, whatever its type.
struct Flag {
  std::string name{};        // Without the dashes.
  std::string value_name{};  // Empty for a switch.
  std::string help{};
  std::string group = "Options";  // Its heading in --help.
  Times times = Times::Once;
  std::string implied{};  // Its value when none follows it. Empty if one must.
  unsigned traits = 0;    // See subject/options_table.h.

  // For one that sets a member of `Options`: its name, the way to set it, and its value as C++,
  // which is empty for the default.
  std::string member_name{};
  std::function<void(const Arguments&, Options&)> store{};
  std::function<std::string(const Options&)> literal{};
};

// What a `parse` function throws: what it takes, as in "a number from 0 up".
struct WrongValue : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

template <class T>
T any_value(const std::string& text) {
  if constexpr (std::is_same_v<T, bool>) {
    return true;
  } else {
    return text;
  }
}

template <auto kMin, decltype(kMin) kMax = std::numeric_limits<decltype(kMin)>::max()>
decltype(kMin) whole_number(const std::string& text) {
  decltype(kMin) number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= kMin && number <= kMax) return number;
  const bool is_open = kMax == std::numeric_limits<decltype(kMin)>::max();
  throw WrongValue(
      absl::StrCat("a whole number from ", kMin, is_open ? " up" : absl::StrCat(" to ", kMax)));
}

// Finite and not negative.
double amount(const std::string& text);

// The one declaration of a flag. The members mean what those of `Flag` do.
template <class T>
struct TypedFlag {
  const char* name = "";
  const char* value_name = "";
  const char* help = "";
  T (*parse)(const std::string& text) = any_value<T>;
  std::conditional_t<std::is_same_v<T, std::string>, std::string_view, T> fallback{};
  const char* group = "Options";
  Times times = Times::Once;
  const char* implied = "";
  unsigned traits = 0;
  T Options::* member = nullptr;
  const char* member_name = "";

  operator std::string_view() const { return name; }
  operator Flag() const;
};

using Switch = TypedFlag<bool>;
using TextFlag = TypedFlag<std::string>;

struct Arguments {
  // Or "--cct_", or nothing for Python's keywords. A name then has underscores for dashes.
  std::string prefix = "--";
  std::vector<std::string> operands{};
  std::map<std::string, std::vector<std::string>, std::less<>> given{};  // As typed, by name.
  std::string help{};  // Set if that was asked for, and then nothing else is.

  // Whether a program gave them, which shows the report in its own way and has no command to rerun.
  bool are_keywords() const { return prefix.empty(); }

  bool has(std::string_view flag) const { return given.contains(flag); }

  // Each value, in order. With `Times::CommaSeparated`, each item once.
  template <class T>
  std::vector<T> all(const TypedFlag<T>& flag) const {
    std::vector<T> values;
    for (const std::string& text : texts(flag, flag.times)) {
      try {
        values.push_back(flag.parse(text));
      } catch (const WrongValue& wanted) {
        refuse(spell(flag), " takes ", wanted.what(), ", and not '", text, "'.");
      }
    }
    return values;
  }

  template <class T>
  T get(const TypedFlag<T>& flag) const {
    return has(flag) ? all(flag).back() : T(flag.fallback);
  }

  std::vector<std::string> texts(std::string_view flag, Times times = Times::Many) const;

  // "--in-process" or "--cct_in_process".
  std::string spell(std::string_view flag) const;

  // " --flag value" for each time that it was given, quoted for a shell.
  std::string repeat(const Flag& flag) const;

  // Throws if any of these was given: "--NAME has no effect <why>."
  void refuse_any(std::initializer_list<std::string_view> flags, std::string_view why) const;
};

template <class T>
TypedFlag<T>::operator Flag() const {
  Flag flag{name, value_name, help, group, times, implied, traits, member_name};
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    if (T(fallback) != T()) absl::StrAppend(&flag.help, " (default ", fallback, ")");
    if (member == nullptr) return flag;
    flag.store = [typed = *this](const Arguments& arguments, Options& options) {
      options.*typed.member = arguments.get(typed);
    };
    flag.literal = [member = member](const Options& options) -> std::string {
      if (options.*member == Options{}.*member) return "";
      const std::string text = absl::StrCat(options.*member);
      if (std::is_same_v<T, std::string>) return '"' + absl::CEscape(text) + '"';
      if (std::is_same_v<T, bool>) return text == "1" ? "true" : "false";
      return std::is_unsigned_v<T> ? text + "U" : text;
    };
  }
  return flag;
}

// Those of `first`, and then those of `second` whose names are not taken.
std::vector<Flag> operator+(std::vector<Flag> first, const std::vector<Flag>& second);

struct Syntax {
  std::string program{};  // "cct check".
  std::string summary{};
  std::string operands{};  // What the usage line says of them.
  std::vector<Flag> flags{};
  std::string prefix = "--";
  bool skips_unknown = false;  // Leaves a flag that it does not know among the operands.
};

Arguments parse_flags(const Syntax& syntax, std::vector<std::string> words);

}  // namespace cct
