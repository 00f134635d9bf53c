#include "core/settings.h"

#include <algorithm>

#include "core/checks.h"
#include "core/text.h"

namespace cct {

std::string setting(const Options& options, std::string_view name, std::string fallback) {
  const auto found = options.settings.find(name);
  if (found == options.settings.end()) return fallback;
  return found->second;
}

bool is_on(const Options& options, std::string_view name) {
  return setting(options, name) == "true";
}

std::string device_type_of(const Options& options) {
  const std::string device = setting(options, "device");
  return device.substr(0, device.find(':'));
}

std::string compiler_name_of(const Options& options) {
  return setting(options, "compiler", "torchscript");
}

void refuse_idle_settings(const Options& options, std::span<const Check* const> checks,
                          std::string_view prefix) {
  for (const auto& [name, value] : options.settings) {
    std::vector<std::string> known;
    std::vector<std::string> readers;
    bool is_read = false;
    for (const Check* check : all_checks()) {
      for (const Check::Flag& flag : check->flags()) {
        known.push_back(flag.name);
        if (flag.name != name) continue;
        TORCH_CHECK(!flag.value_name.empty() || value == "true" || value == "false", prefix, name,
                    " is true or false, and not '", value, "'.");
        readers.push_back(check->name());
        is_read = is_read || std::ranges::count(checks, check) > 0;
      }
    }
    TORCH_CHECK(!readers.empty(), "there is no setting '", name, "'.", did_you_mean(name, known));
    TORCH_CHECK(is_read, prefix, name, " has no effect on the checks that were chosen. It is for ",
                join_as_prose(readers), ".");
  }
}

}  // namespace cct
