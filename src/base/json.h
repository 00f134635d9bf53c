#pragma once

#include <absl/functional/function_ref.h>
#include <rapidjson/document.h>

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <string>
#include <string_view>

#include "base/dtypes.h"
#include "base/refusal.h"

// JSON values: making them, writing them, and taking them apart. base/json_text.h reads them.
namespace cct {

// With an allocator that has no state, a value owns its contents, and moves like any other.
using Json = rapidjson::GenericValue<rapidjson::UTF8<>, rapidjson::CrtAllocator>;
inline rapidjson::CrtAllocator json_allocator;

inline Json to_json(Json&& json) { return std::move(json); }
inline Json to_json(const Json& json) { return {json, json_allocator}; }
Json to_json(std::string_view text);

template <class Number>
  requires std::is_arithmetic_v<Number>
Json to_json(Number number) {
  return Json(number);
}

// An array of `convert(item)` for each item.
template <std::ranges::sized_range Items, class Convert>
Json to_json(const Items& items, const Convert& convert) {
  Json array(rapidjson::kArrayType);
  array.Reserve(std::ranges::size(items), json_allocator);
  for (const auto& item : items) array.PushBack(to_json(convert(item)), json_allocator);
  return array;
}

template <std::ranges::sized_range Items>
  requires(!std::convertible_to<Items, std::string_view>)
Json to_json(const Items& items) {
  return to_json(items, [](const auto& item) { return to_json(item); });
}

template <class... Items>
void append(Json& array, Items&&... items) {
  (array.PushBack(to_json(std::forward<Items>(items)), json_allocator), ...);
}

// Adds members to an object: a key, its value, the next key and so on.
template <class Value, class... More>
void put(Json& object, std::string_view key, Value&& value, More&&... more) {
  object.AddMember(to_json(key), to_json(std::forward<Value>(value)), json_allocator);
  if constexpr (sizeof...(more) > 0) put(object, std::forward<More>(more)...);
}

template <class... Items>
Json json_array(Items&&... items) {
  Json array(rapidjson::kArrayType);
  append(array.Reserve(sizeof...(items), json_allocator), std::forward<Items>(items)...);
  return array;
}

// json_object("file", "ops.cpp", "line", 46)
template <class... Members>
Json json_object(Members&&... members) {
  Json object(rapidjson::kObjectType);
  object.MemberReserve(sizeof...(members) / 2, json_allocator);
  if constexpr (sizeof...(members) > 0) put(object, std::forward<Members>(members)...);
  return object;
}

// A number, or "nan", "inf" or "-inf".
Json double_to_json(double value);

// The value on one line, with no spaces and with the bytes of its strings as they are.
std::string to_bytes(const Json& value);

// The same as valid UTF-8: any other byte becomes U+FFFD.
std::string to_line(const Json& value);

// The text as a JSON string, for a message.
inline std::string in_quotes(std::string_view text) { return to_line(to_json(text)); }

// Writes `object` with one more member: an array that has a line for each item, and is never in
// memory as a whole.
void write_with_lines(const Json& object, std::string_view key, size_t count,
                      absl::FunctionRef<Json(size_t)> item,
                      absl::FunctionRef<void(std::string_view)> write);

// All that follows throws as `refuse` does.

// "expected <wanted>, but found <the value, shortened>".
[[noreturn]] void refuse_value(std::string_view wanted, const Json& found);

// Refuses anything but an object with only these keys. An unknown one gets its nearest match.
void check_keys(const Json& object, std::initializer_list<std::string_view> known);

// Refuses a "format" that is not a version from 1 to `newest`. The key is optional.
void check_format(const Json& object, int newest);

// Each of these refuses a value of any other kind.
std::string as_string(const Json& json);
std::string as_nonempty_string(const Json& json);
bool as_bool(const Json& json);      // 0 and 1 too.
int64_t as_int(const Json& json);    // 12.0 too.
double as_double(const Json& json);  // "nan", "inf" and "-inf" too.
std::vector<int64_t> as_ints(const Json& json);
c10::ScalarType as_dtype(const Json& json);
Json::ConstArray as_array(const Json& json);
Json::ConstObject as_object(const Json& json);

// Null if there is no such member, or no object.
const Json* find_member(const Json& object, std::string_view key);
const Json& required_member(const Json& object, std::string_view key);

// `read` applied to the member. An error names the key.
template <class Read>
auto member(const Json& object, std::string_view key, const Read& read) {
  const Json& value = required_member(object, key);
  return within([&] { return read(value); }, "\"", key, "\"");
}

template <class T, class Read>
T member_or(const Json& object, std::string_view key, const Read& read, T fallback) {
  if (find_member(object, key) == nullptr) return fallback;
  return member(object, key, read);
}

}  // namespace cct
