#pragma once

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include <stdexcept>

#include "core/text.h"
#include "sample/json_reader.h"

// The readers recurse deeply and call LibTorch, which throws. So inside them bad input is an
// exception too, and `catching` turns both kinds into a status at their entry points.
namespace cct {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::invalid_argument(absl::StrCat(parts...));
}

inline void require(const absl::Status& status) {
  if (!status.ok()) refuse(status.message());
}

[[noreturn]] inline void refuse_value(std::string_view wanted, const Json& found) {
  refuse(wrong_value(wanted, found).message());
}

// Runs `body`, and puts "<context>: " before the message of what it throws.
template <class Body, class... Parts>
auto within(const Body& body, const Parts&... context) {
  try {
    return body();
  } catch (const std::exception& error) {
    refuse(context..., ": ", message_of(error));
  }
}

template <class Body>
auto catching(const Body& body) -> absl::StatusOr<decltype(body())> {
  try {
    return body();
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(message_of(error));
  }
}

const Json& required_member(const Json& object, std::string_view key);

// Each of these refuses a value of any other kind.
const std::string& as_string(const Json& json);
const std::string& as_nonempty_string(const Json& json);
bool as_bool(const Json& json);      // 0 and 1 too.
int64_t as_int(const Json& json);    // 12.0 too.
double as_double(const Json& json);  // "nan", "inf" and "-inf" too.
std::vector<int64_t> as_ints(const Json& json);
c10::ScalarType as_dtype(const Json& json);

// A number, or one of those three strings.
Json double_to_json(double value);

// `read` applied to the member, or `fallback` if it is absent.
template <class T, class Read>
T member_or(const Json& object, std::string_view key, const Read& read, T fallback) {
  const Json* member = find_member(object, key);
  if (member == nullptr) return fallback;
  return within([&]() -> T { return read(*member); }, "\"", key, "\"");
}

template <class Read>
auto member(const Json& object, std::string_view key, const Read& read) {
  const Json& value = required_member(object, key);
  return within([&] { return read(value); }, "\"", key, "\"");
}

}  // namespace cct
