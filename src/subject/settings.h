#pragma once

#include <cct/options.h>

#include <string>
#include <string_view>

// `Options::settings`: the values of the flags that checks declare.

namespace cct {

// The value of a flag that a check declared, or `fallback`.
std::string setting(const Options& options, std::string_view name, std::string fallback = "");

// Whether a switch that a check declared is on.
bool is_on(const Options& options, std::string_view name);

// "cuda" for `--device cuda:1`. Empty if no device is named.
std::string device_type_of(const Options& options);

// The name that `--compiler` gives, or the default.
std::string compiler_name_of(const Options& options);

}  // namespace cct
