#include "exec/autocast.h"

#include <ATen/autocast_mode.h>

namespace cct {
namespace {

void set_autocast(c10::DeviceType device, std::optional<c10::ScalarType> dtype) {
  if (autocast_on(device) == dtype) return;
  at::autocast::set_autocast_enabled(device, dtype.has_value());
  if (dtype) at::autocast::set_autocast_dtype(device, *dtype);
  at::autocast::clear_cache();
}

}  // namespace

std::optional<c10::ScalarType> usual_autocast_on(c10::DeviceType device) {
  if (!at::autocast::is_autocast_available(device)) return std::nullopt;
  return at::autocast::get_autocast_dtype(device);
}

std::optional<c10::ScalarType> autocast_on(c10::DeviceType device) {
  const std::optional<c10::ScalarType> dtype = usual_autocast_on(device);
  return dtype && at::autocast::is_autocast_enabled(device) ? dtype : std::nullopt;
}

AutocastScope::AutocastScope(c10::DeviceType device, std::optional<c10::ScalarType> dtype)
    : device_(device), outer_(autocast_on(device)) {
  set_autocast(device, dtype);
}

AutocastScope::~AutocastScope() { set_autocast(device_, outer_); }

}  // namespace cct
