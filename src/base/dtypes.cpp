#include "base/dtypes.h"

#include <absl/strings/strip.h>

#include <algorithm>

#include "base/refusal.h"

namespace cct {

std::string dtype_name(c10::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

std::optional<c10::ScalarType> parse_dtype(std::string_view name) {
  const auto& dtypes = c10::getStringToDtypeMap();
  const auto found = dtypes.find(std::string(absl::StripPrefix(name, "torch.")));
  return found == dtypes.end() ? std::nullopt : std::optional(found->second);
}

c10::ScalarType dtype_named(std::string_view name) {
  if (const std::optional<c10::ScalarType> dtype = parse_dtype(name)) return *dtype;
  refuse("unknown dtype '", name, "'.", did_you_mean(name, dtype_names()));
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  for (const auto& [name, dtype] : c10::getStringToDtypeMap()) names.push_back(name);
  // Of two that are as near to a misspelt name, the one that cct prints comes first.
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::pair(dtype_name(dtype_named(name)) != name, name);
  });
  return names;
}

}  // namespace cct
