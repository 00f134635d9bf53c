#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace cct {

template <class Items, class Item>
bool contains(const Items& items, const Item& item) {
  return std::ranges::find(items, item) != std::ranges::end(items);
}

// The name of each item: `names_of(flags, &Flag::name)`.
template <class Items, class Name = std::identity>
std::vector<std::string> names_of(const Items& items, const Name& name = {}) {
  std::vector<std::string> names;
  names.reserve(std::ranges::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

// `*` is any run of characters and `?` any one. Nothing else is special.
bool matches_glob(std::string_view pattern, std::string_view text);

// Whether any of the comma-separated globs matches.
bool matches_any(std::string_view patterns, std::string_view text);

// The items of a comma-separated list, without the spaces around them.
std::vector<std::string> split_list(std::string_view list);

// " Did you mean 'x'?" for the nearest of `known`, or "" if there are none.
std::string did_you_mean(std::string_view unknown, const std::vector<std::string>& known);

// The exception's message on one line, without LibTorch's backtrace.
std::string message_of(const std::exception& error);

// `text` as one word of a POSIX shell command.
std::string shell_quote(std::string_view text);

// "a", "a and b", "a, b and c".
std::string join_as_prose(const std::vector<std::string>& words);

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The length of the character that `text` starts with, or 0 if that is not valid UTF-8.
size_t utf8_length(std::string_view text);

// `text` with `replacement` for each byte that is not valid UTF-8.
std::string as_valid_utf8(std::string text, std::string_view replacement = "\uFFFD");

// `text` with invalid UTF-8, and every control character but newline and tab, spelled as "\x1b".
std::string printable(std::string_view text);

// Converts UTF-16 and UTF-32, and drops a byte order mark. Throws if they are damaged.
std::string to_utf8(std::string bytes);

// The LibTorch that cct was built against, as "2.14.1".
std::string torch_version();

// Whether that version lies between two such as "2.9". An empty bound is open.
bool torch_version_within(std::string_view since, std::string_view until);

}  // namespace cct
