#include "base/json.h"

#include <absl/strings/ascii.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cmath>

namespace cct {

Json to_json(std::string_view text) {
  return {text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()),
          json_allocator};
}

Json double_to_json(double value) {
  if (std::isnan(value)) return to_json("nan");
  if (std::isinf(value)) return to_json(value > 0 ? "inf" : "-inf");
  return to_json(value);
}

std::string to_bytes(const Json& value) {
  using rapidjson::UTF8;
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer, UTF8<>, UTF8<>, rapidjson::CrtAllocator,
                    rapidjson::kWriteNanAndInfFlag>
      writer(text);
  value.Accept(writer);
  return {text.GetString(), text.GetSize()};
}

std::string to_line(const Json& value) { return as_valid_utf8(to_bytes(value)); }

void write_with_lines(const Json& object, std::string_view key, size_t count,
                      absl::FunctionRef<Json(size_t)> item,
                      absl::FunctionRef<void(std::string_view)> write) {
  std::string head = to_line(object);
  head.back() = ',';
  write(absl::StrCat(head, in_quotes(key), ":["));
  for (size_t i = 0; i < count; ++i) write(absl::StrCat(i == 0 ? "\n" : ",\n", to_line(item(i))));
  write("]}");
}

void refuse_value(std::string_view wanted, const Json& found) {
  constexpr size_t kShown = 48;
  std::string text = to_line(found);
  if (text.size() > kShown) text = as_valid_utf8(text.substr(0, kShown), "") + "...";
  refuse("expected ", wanted, ", but found ", text);
}

void check_keys(const Json& object, std::initializer_list<std::string_view> known) {
  for (const auto& item : as_object(object)) {
    const std::string key = as_string(item.name);
    if (contains(known, key)) continue;
    refuse("unknown key ", in_quotes(key), ".", did_you_mean(key, names_of(known)));
  }
}

void check_format(const Json& object, int newest) {
  const int64_t format = member_or(object, "format", as_int, int64_t{1});
  if (format < 1) refuse("\"format\": versions start at 1");
  if (format <= newest) return;
  refuse("format ", format, " is newer than format ", newest,
         ", which this cct reads. Upgrade cct");
}

std::string as_string(const Json& json) {
  if (!json.IsString()) refuse_value("a string", json);
  return {json.GetString(), json.GetStringLength()};
}

std::string as_nonempty_string(const Json& json) {
  std::string text = as_string(json);
  if (absl::StripAsciiWhitespace(text).empty()) refuse_value("some text", json);
  return text;
}

bool as_bool(const Json& json) {
  if (json.IsBool()) return json.GetBool();
  if (!json.IsNumber() || (json.GetDouble() != 0 && json.GetDouble() != 1)) {
    refuse_value("true or false", json);
  }
  return json.GetDouble() == 1;
}

int64_t as_int(const Json& json) {
  constexpr double kLargestExact = 0x1p53;
  if (json.IsInt64()) return json.GetInt64();
  const double value = json.IsDouble() ? json.GetDouble() : std::nan("");
  if (std::abs(value) > kLargestExact || value != std::trunc(value)) {
    refuse_value("a 64-bit integer", json);
  }
  return static_cast<int64_t>(value);
}

double as_double(const Json& json) {
  if (json.IsNumber()) return json.GetDouble();
  const std::string word = json.IsString() ? absl::AsciiStrToLower(as_string(json)) : "";
  if (word == "nan") return NAN;
  if (word == "inf" || word == "+inf" || word == "infinity")
    return std::numeric_limits<double>::infinity();
  if (word == "-inf" || word == "-infinity") return -std::numeric_limits<double>::infinity();
  refuse_value("a number", json);
}

std::vector<int64_t> as_ints(const Json& json) {
  if (!json.IsArray()) refuse_value("an array of integers", json);
  std::vector<int64_t> values(json.Size());
  std::ranges::transform(json.GetArray(), values.begin(), as_int);
  return values;
}

c10::ScalarType as_dtype(const Json& json) {
  if (!json.IsString()) refuse_value("a dtype such as \"float32\"", json);
  return dtype_named(as_string(json));
}

Json::ConstArray as_array(const Json& json) {
  if (!json.IsArray()) refuse_value("an array", json);
  return json.GetArray();
}

Json::ConstObject as_object(const Json& json) {
  if (!json.IsObject()) refuse_value("an object", json);
  return json.GetObject();
}

const Json* find_member(const Json& object, std::string_view key) {
  if (!object.IsObject()) return nullptr;
  const auto found = object.FindMember(Json(rapidjson::StringRef(key.data(), key.size())));
  return found == object.MemberEnd() ? nullptr : &found->value;
}

const Json& required_member(const Json& object, std::string_view key) {
  const Json* value = find_member(object, key);
  if (value == nullptr) refuse("\"", key, "\" is missing");
  return *value;
}

}  // namespace cct
