#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "sample/limits.h"

// Reads JSON as people write it: with comments, trailing commas, and Python's NaN and Infinity.
// A key given twice is refused. nlohmann's parser has no such numbers, and stops at the first
// error.
namespace cct {

using Json = nlohmann::ordered_json;

// The file's text as UTF-8. An error starts with the path.
absl::StatusOr<std::string> read_text_file(const std::filesystem::path& path);

// Drops a byte order mark, and converts UTF-16 and UTF-32.
absl::StatusOr<std::string> to_utf8(std::string bytes);

// One whole value. An error gives its line and column.
absl::StatusOr<Json> parse_json(std::string_view text);

// One object of a file that holds many.
struct JsonRecord {
  std::string_view text{};
  int line = 0;
  Json value{};
};

enum class JsonDepth : uint8_t {
  Full,
  Head,  // The record's own arrays and objects are checked, but left empty.
};

// Visits the objects of JSON Lines, of a JSON array, or written one after another. A syntax error
// costs only the object that it is in.
void for_each_record(std::string_view text, JsonDepth depth,
                     absl::FunctionRef<void(const JsonRecord&)> on_record,
                     absl::FunctionRef<void(int line, std::string_view cause)> on_error);

// Refuses anything but an object with only these keys. An unknown one gets its nearest match.
absl::Status check_keys(const Json& object, std::initializer_list<std::string_view> known);

// Refuses a "format" key that is not a version from 1 to `newest`. The key is optional.
absl::Status check_format(const Json& object, int newest);

// The member, or null if it is absent.
const Json* find_member(const Json& object, std::string_view key);

// "expected <wanted>, but found <the value, shortened>".
absl::Status wrong_value(std::string_view wanted, const Json& found);

// `status` with "<context>: " before its message.
absl::Status with_context(std::string_view context, const absl::Status& status);

// The value on one line, with no spaces.
std::string to_line(const Json& value);

}  // namespace cct
