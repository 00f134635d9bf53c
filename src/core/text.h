#pragma once

#include <c10/core/ScalarType.h>

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cct {

// `*` is any run of characters and `?` any one. Nothing else is special.
bool matches_glob(std::string_view pattern, std::string_view text);

// Whether any of the comma-separated globs matches.
bool matches_any(std::string_view patterns, std::string_view text);

// " Did you mean 'x'?" for the nearest of `known`, or "" if there are none.
std::string did_you_mean(std::string_view unknown, const std::vector<std::string>& known);

// The exception's message on one line, without LibTorch's backtrace.
std::string message_of(const std::exception& error);

// `text` as one word of a POSIX shell command.
std::string shell_quote(std::string_view text);

// "a", "a and b", "a, b and c".
std::string join_as_prose(const std::vector<std::string>& words);

// "float32" and so on, as Python spells them.
std::string dtype_name(c10::ScalarType dtype);

// Also takes "torch.float32" and the aliases "float", "double", "long" and so on.
std::optional<c10::ScalarType> parse_dtype(std::string_view name);
std::vector<std::string> dtype_names();

// The LibTorch that cct was built against, as "2.14.1".
std::string torch_version();

// Whether that version lies between two such as "2.9". An empty bound is open.
bool torch_version_within(std::string_view since, std::string_view until);

}  // namespace cct
