#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/ScalarType.h>

#include <optional>

namespace cct {

// The dtype that this thread's autocast casts to, if it is on.
std::optional<c10::ScalarType> autocast_on(c10::DeviceType device);

// The same if it were turned on with no dtype. Nothing for a device that has none.
std::optional<c10::ScalarType> usual_autocast_on(c10::DeviceType device);

// As `torch.autocast`. With no dtype, it turns autocast off.
class AutocastScope {
 public:
  AutocastScope(c10::DeviceType device, std::optional<c10::ScalarType> dtype);
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;
  ~AutocastScope();

 private:
  c10::DeviceType device_;
  std::optional<c10::ScalarType> outer_;
};

}  // namespace cct
