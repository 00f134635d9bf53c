#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "sample/refusal.h"

namespace cct {

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

absl::Status wrong_value(std::string_view wanted, const Json& found) {
  constexpr size_t kShown = 48;
  const bool non_finite = found.is_number_float() && !std::isfinite(found.get<double>());
  std::string text = non_finite ? absl::StrCat(found.get<double>()) : to_line(found);
  if (text.size() > kShown) {
    size_t cut = kShown;
    while ((text[cut] & 0xC0) == 0x80) --cut;  // Not within a character.
    text = text.substr(0, cut) + "...";
  }
  return absl::InvalidArgumentError(absl::StrCat("expected ", wanted, ", but found ", text));
}

absl::Status with_context(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

const Json* find_member(const Json& object, std::string_view key) {
  if (!object.is_object()) return nullptr;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    if (name == key) return &value;
  }
  return nullptr;
}

const Json& required_member(const Json& object, std::string_view key) {
  const Json* value = find_member(object, key);
  if (value == nullptr) refuse("\"", key, "\" is missing");
  return *value;
}

absl::Status check_keys(const Json& object, std::initializer_list<std::string_view> known) {
  if (!object.is_object()) return wrong_value("an object", object);
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(known, key) != known.end()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("unknown key ", to_line(key), ".",
                     did_you_mean(key, std::vector<std::string>(known.begin(), known.end()))));
  }
  return absl::OkStatus();
}

absl::Status check_format(const Json& object, int newest) {
  const auto format = catching([&] { return member_or(object, "format", as_int, int64_t{1}); });
  if (!format.ok()) return format.status();
  if (*format < 1) return absl::InvalidArgumentError("\"format\": versions start at 1");
  if (*format <= newest) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("format ", *format, " is newer than format ",
                                                 newest, ", which this cct reads. Upgrade cct"));
}

const std::string& as_string(const Json& json) {
  if (!json.is_string()) refuse_value("a string", json);
  return json.get_ref<const std::string&>();
}

const std::string& as_nonempty_string(const Json& json) {
  if (absl::StripAsciiWhitespace(as_string(json)).empty()) refuse_value("some text", json);
  return as_string(json);
}

bool as_bool(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (!json.is_number() || (json.get<double>() != 0 && json.get<double>() != 1)) {
    refuse_value("true or false", json);
  }
  return json.get<double>() == 1;
}

int64_t as_int(const Json& json) {
  if (json.is_number_float()) {
    constexpr double kLargestExact = 0x1p53;
    const auto value = json.get<double>();
    if (std::abs(value) <= kLargestExact && value == std::trunc(value)) {
      return static_cast<int64_t>(value);
    }
  } else if (json.is_number_unsigned()) {
    if (std::in_range<int64_t>(json.get<uint64_t>())) return json.get<int64_t>();
  } else if (json.is_number()) {
    return json.get<int64_t>();
  }
  refuse_value("a 64-bit integer", json);
}

double as_double(const Json& json) {
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) {
    const std::string word = absl::AsciiStrToLower(as_string(json));
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
    if (word == "inf" || word == "+inf" || word == "infinity") return kInfinity;
    if (word == "-inf" || word == "-infinity") return -kInfinity;
  }
  refuse_value("a number", json);
}

std::vector<int64_t> as_ints(const Json& json) {
  if (!json.is_array()) refuse_value("an array of integers", json);
  std::vector<int64_t> values;
  values.reserve(json.size());
  for (const Json& item : json) values.push_back(as_int(item));
  return values;
}

c10::ScalarType as_dtype(const Json& json) {
  if (!json.is_string()) refuse_value("a dtype such as \"float32\"", json);
  const std::string& name = as_string(json);
  const auto dtype = parse_dtype(name);
  if (!dtype) refuse("unknown dtype ", to_line(json), ".", did_you_mean(name, dtype_names()));
  return *dtype;
}

Json double_to_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

}  // namespace cct
