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

// The device that --device moves the default checks to. Empty for none, and for `lazy`, which has
// no memory for them to look at and ends in the CPU's kernels.
std::string device_of_samples(std::string_view name);
std::string device_of_samples(const Options& options);

// The name that `--compiler` gives, or the default.
std::string compiler_name_of(const Options& options);

}  // namespace cct
