#include "core/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <torch/version.h>

#include <algorithm>
#include <numeric>

namespace cct {
namespace {

struct DtypeName {
  std::string_view name;
  c10::ScalarType dtype;
};

// A dtype's first name is the one that we print.
constexpr auto kDtypeNames = std::to_array<DtypeName>({
    {"float32", c10::kFloat},
    {"float64", c10::kDouble},
    {"float16", c10::kHalf},
    {"bfloat16", c10::kBFloat16},
    {"complex32", c10::kComplexHalf},
    {"complex64", c10::kComplexFloat},
    {"complex128", c10::kComplexDouble},
    {"int64", c10::kLong},
    {"int32", c10::kInt},
    {"int16", c10::kShort},
    {"int8", c10::kChar},
    {"uint8", c10::kByte},
    {"uint16", c10::kUInt16},
    {"uint32", c10::kUInt32},
    {"uint64", c10::kUInt64},
    {"bool", c10::kBool},
    {"float8_e4m3fn", c10::kFloat8_e4m3fn},
    {"float8_e5m2", c10::kFloat8_e5m2},
    {"qint8", c10::kQInt8},
    {"quint8", c10::kQUInt8},
    {"qint32", c10::kQInt32},
    {"float", c10::kFloat},
    {"double", c10::kDouble},
    {"half", c10::kHalf},
    {"chalf", c10::kComplexHalf},
    {"cfloat", c10::kComplexFloat},
    {"cdouble", c10::kComplexDouble},
    {"long", c10::kLong},
    {"int", c10::kInt},
    {"short", c10::kShort},
});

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
  text = text.substr(0, text.find("\nException raised from "));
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

std::string dtype_name(c10::ScalarType dtype) {
  const auto* found = std::ranges::find(kDtypeNames, dtype, &DtypeName::dtype);
  return found == kDtypeNames.end() ? absl::AsciiStrToLower(c10::toString(dtype))
                                    : std::string(found->name);
}

std::optional<c10::ScalarType> parse_dtype(std::string_view name) {
  const auto* found =
      std::ranges::find(kDtypeNames, absl::StripPrefix(name, "torch."), &DtypeName::name);
  if (found == kDtypeNames.end()) return std::nullopt;
  return found->dtype;
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  names.reserve(kDtypeNames.size());
  for (const DtypeName& entry : kDtypeNames) names.emplace_back(entry.name);
  return names;
}

std::string torch_version() {
  return absl::StrCat(TORCH_VERSION_MAJOR, ".", TORCH_VERSION_MINOR, ".", TORCH_VERSION_PATCH);
}

bool torch_version_within(std::string_view since, std::string_view until) {
  return (since.empty() || compare_torch_version(since) >= 0) &&
         (until.empty() || compare_torch_version(until) <= 0);
}

}  // namespace cct
