#pragma once

#include <cct/sample.h>

#include <span>

// What tells one recorded call from another.
namespace cct {

// All that may pick a path through an operator, but for values.
std::string signature_of(const std::string& op, c10::ArrayRef<c10::IValue> args);

// The signs of each tensor's values, their order of magnitude, and whether some are zero or not
// finite.
std::string value_traits_of(const Stack& values);

// For each result and each argument of its sizes, whether all, some or none of its values are
// passed on.
std::string passed_on(const Stack& args, const Stack& results);

// Whether each boolean tensor is true everywhere, somewhere or nowhere.
std::string mask_traits_of(std::span<const c10::IValue> values);

}  // namespace cct
