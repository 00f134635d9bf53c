#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <c10/util/Exception.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>
#include <torch/version.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/torch_errors.h"

namespace cct {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(to[i]);
      const size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, diagonal + 1, row[i] + 1});
    }
  }
  return row.back();
}

// Negative if this LibTorch is older than `version`, and zero if it is that or a patch of it.
int compare_torch_version(std::string_view version) {
  const std::array<int, 3> ours = {TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR, TORCH_VERSION_PATCH};
  const std::vector<std::string_view> parts = absl::StrSplit(version, '.');
  for (size_t i = 0; i < parts.size(); ++i) {
    int part = 0;
    TORCH_CHECK(i < ours.size() && absl::SimpleAtoi(parts[i], &part), "'", version,
                "' is not a version such as 2.9");
    if (ours.at(i) != part) return ours.at(i) - part;
  }
  return 0;
}

// Terminals obey C0 and C1 controls, and XML has no place for U+FFFE and U+FFFF.
bool is_printable(std::string_view character) {
  if (character.size() == 1) {
    return absl::ascii_isprint(character[0]) || character == "\n" || character == "\t";
  }
  return character >= "\xC2\xA0" && character != "\xEF\xBF\xBE" && character != "\xEF\xBF\xBF";
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t p = 0;
  size_t t = 0;
  std::optional<size_t> after_star;
  size_t star_end = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_end = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (after_star) {
      p = *after_star;
      t = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool matches_any(std::string_view patterns, std::string_view text) {
  // The text may have commas of its own, as a template's name does.
  if (matches_glob(patterns, text)) return true;
  const std::vector<std::string_view> globs = absl::StrSplit(patterns, ',');
  return std::ranges::any_of(globs, [&](std::string_view glob) {
    return matches_glob(absl::StripAsciiWhitespace(glob), text);
  });
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

std::string did_you_mean(std::string_view unknown, const std::vector<std::string>& known) {
  constexpr size_t kLongestName = 200;
  const std::string* nearest = nullptr;
  size_t least = 0;
  for (const std::string& candidate : known) {
    const size_t distance = edit_distance(unknown.substr(0, kLongestName), candidate);
    if (nearest == nullptr || distance < least) {
      nearest = &candidate;
      least = distance;
    }
  }
  return nearest == nullptr ? "" : absl::StrCat(" Did you mean '", *nearest, "'?");
}

std::string message_of(const std::exception& error) {
  constexpr size_t kLongestMessage = 600;
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string_view text = torch_error ? torch_error->what_without_backtrace() : error.what();
  text = without_backtrace(text);
  std::string line =
      absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \n\t\r"), absl::SkipEmpty()), " ");
  if (line.size() > kLongestMessage) {
    line.resize(std::min(line.rfind(' ', kLongestMessage), kLongestMessage));
    line += " ...";
  }
  return line;
}

std::string shell_quote(std::string_view text) {
  const bool is_safe = std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+=:,./@%").find(c) != std::string::npos;
  });
  if (is_safe && !text.empty()) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

std::string join_as_prose(const std::vector<std::string>& words) {
  if (words.size() < 2) return absl::StrJoin(words, "");
  return absl::StrCat(absl::StrJoin(words.begin(), words.end() - 1, ", "), " and ", words.back());
}

size_t utf8_length(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned character = 0;
  return rapidjson::UTF8<>::Decode(stream, &character) ? stream.Tell() : 0;
}

std::string as_valid_utf8(std::string text, std::string_view replacement) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return text;
  std::string valid;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = utf8_length(rest);
    valid += length == 0 ? replacement : rest.substr(0, length);
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (length != 0 && is_printable(character)) {
      out += character;
    } else {
      for (const unsigned char byte : character) absl::StrAppendFormat(&out, "\\x%02x", byte);
    }
    text.remove_prefix(character.size());
  }
  return out;
}

std::string to_utf8(std::string bytes) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  rapidjson::MemoryStream raw(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> in(raw);
  // Left as it is, so that a reader can give the line of a bad byte.
  if (in.GetType() == rapidjson::kUTF8) {
    return std::move(bytes.erase(0, in.HasBOM() ? kByteOrderMark.size() : 0));
  }
  rapidjson::StringBuffer text;
  bool is_valid = true;
  while (is_valid && in.Peek() != 0) is_valid = Transcoder::Transcode(in, text);
  TORCH_CHECK(is_valid && raw.Tell() == bytes.size(),
              "it starts like UTF-16 or UTF-32 text, but is not. Save it as UTF-8");
  return {text.GetString(), text.GetSize()};
}

std::string torch_version() {
  return absl::StrCat(TORCH_VERSION_MAJOR, ".", TORCH_VERSION_MINOR, ".", TORCH_VERSION_PATCH);
}

bool torch_version_within(std::string_view since, std::string_view until) {
  return (since.empty() || compare_torch_version(since) >= 0) &&
         (until.empty() || compare_torch_version(until) <= 0);
}

}  // namespace cct
