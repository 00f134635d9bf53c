#pragma once

#include <cct/result.h>

#include <map>

#include "base/json.h"

// The one codec of a `Result`, and of any other record that lists its `fields`. Reports and the
// workers' channel both use it.
namespace cct {

std::optional<Verdict> parse_verdict(std::string_view name);

template <class T>
concept Record = !std::is_null_pointer_v<decltype(detail::fields<T>)>;

template <Record T, class Visit>
void for_each_field(const Visit& visit) {
  std::apply([&](const auto&... field) { (visit(field), ...); }, detail::fields<T>);
}

inline Json to_json(Verdict verdict) { return to_json(to_string(verdict)); }

template <Record T>
Json to_json(const T& record);

template <Record T>
Json to_json(const std::map<std::string, T>& records) {
  Json object = json_object();
  for (const auto& [key, record] : records) put(object, key, record);
  return object;
}

template <Record T>
Json to_json(const T& record) {
  static const T blank;
  Json object = json_object();
  for_each_field<T>([&](const auto& field) {
    if (field.presence != detail::kUnlessBlank || record.*field.member != blank.*field.member) {
      put(object, field.key, record.*field.member);
    }
  });
  return object;
}

// Throws as `refuse` does. An unknown key is passed over: a later cct may add some within a format.
template <class T>
void from_json(const Json& json, T& value) {
  if constexpr (Record<T>) {
    as_object(json);
    for_each_field<T>([&](const auto& field) {
      if (field.presence != detail::kRequired && find_member(json, field.key) == nullptr) return;
      member(json, field.key, [&](const Json& inner) { from_json(inner, value.*field.member); });
    });
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = as_string(json);
  } else if constexpr (std::is_same_v<T, Verdict>) {
    const std::optional<Verdict> verdict = parse_verdict(as_string(json));
    if (!verdict) refuse_value("a verdict", json);
    value = *verdict;
  } else if constexpr (std::is_same_v<T, bool>) {
    value = as_bool(json);
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (std::is_integral_v<T> && !json.Is<T>()) refuse_value("a whole number, in digits", json);
    if (!json.IsNumber() || !(json.GetDouble() >= 0)) refuse_value("a number from 0 up", json);
    value = json.Get<T>();
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, item] : as_object(json)) from_json(item, value[as_string(key)]);
  } else {
    for (const Json& item : as_array(json)) from_json(item, value.emplace_back());
  }
}

}  // namespace cct
