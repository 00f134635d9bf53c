#pragma once

#include <c10/core/ScalarType.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cct {

// "float32" and so on, as Python spells them.
std::string dtype_name(c10::ScalarType dtype);

// Also takes "torch.float32" and the aliases "float", "double", "long" and so on.
std::optional<c10::ScalarType> parse_dtype(std::string_view name);

// The same, but throws with the nearest match.
c10::ScalarType dtype_named(std::string_view name);

std::vector<std::string> dtype_names();

}  // namespace cct
