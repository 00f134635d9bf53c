#include "subject/settings.h"

#include "base/text.h"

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

std::string device_of_samples(std::string_view name) {
  return matches_any("cpu,cpu:*,lazy,lazy:*", name) ? "" : std::string(name);
}

std::string device_of_samples(const Options& options) {
  return device_of_samples(setting(options, "device"));
}

std::string compiler_name_of(const Options& options) {
  return setting(options, "compiler", "torchscript");
}

}  // namespace cct
