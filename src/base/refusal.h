#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <stdexcept>

#include "base/text.h"

// Readers recurse deeply and call LibTorch, which throws. So inside them bad input is an exception
// too, and `catching` turns both kinds into a status at their entry points.
namespace cct {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::invalid_argument(absl::StrCat(parts...));
}

inline void require(const absl::Status& status) {
  if (!status.ok()) refuse(status.message());
}

template <class T>
T require(absl::StatusOr<T> value) {
  require(value.status());
  return *std::move(value);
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

// The same, with a status in place of the exception. The context may be left out.
template <class Body, class... Parts>
auto catching(const Body& body, const Parts&... context) -> absl::StatusOr<decltype(body())> {
  try {
    return body();
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(context..., sizeof...(context) > 0 ? ": " : "", message_of(error)));
  }
}

}  // namespace cct
