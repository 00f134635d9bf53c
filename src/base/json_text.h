#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/json.h"

// Reads JSON as people write it: with comments, trailing commas, and Python's NaN and Infinity.
// docs/reference/case-files.md gives the forms and these limits.
namespace cct {

inline constexpr size_t kMaxNesting = 64;
inline constexpr size_t kMaxKeys = 1024;       // In one object.
inline constexpr int kMaxSyntaxErrors = 1000;  // In one file.

struct JsonReading {
  // Sees each value but the outermost once it is whole, with the arrays and objects around it. If
  // it returns false, the value is left out of them, and its memory is free again.
  std::function<bool(std::span<const Json> around, const Json& value)> keeps{};
  size_t max_keys = kMaxKeys;
};

// One whole value. Throws, with the line and the column.
Json parse_json(std::string text, const JsonReading& reading = {});

// One object of a file that holds many.
struct JsonRecord {
  std::string_view text{};
  int line = 0;
  Json value{};
};

// Visits the objects of JSON Lines, of a JSON array, or written one after another, and adds
// "path:line: cause" to `errors` for each that has a syntax error or that `visit` throws on. Such a
// one costs no other. A record that holds only "format" is the file's header, and is not visited.
void read_records(std::string_view path, std::string_view text, int newest_format,
                  absl::FunctionRef<void(const JsonRecord&)> visit,
                  std::vector<std::string>& errors, const JsonReading& reading = {});

// The comments, Markdown's code fences and the byte order marks of joined files, within `text`.
std::vector<std::string_view> comments_in(std::string_view text);

// The text with spaces for those, so that positions in the two agree.
std::string without_comments(std::string text);

}  // namespace cct
