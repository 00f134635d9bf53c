#include "wrapper/legacy_type.h"

#include <ATen/core/DeprecatedTypeProperties.h>
#include <ATen/core/DeprecatedTypePropertiesRegistry.h>

#include "intercept/keys.h"

namespace cct {

void take_type_of_tensors_on(c10::Device device) {
  const c10::Backend backend = c10::TensorOptions(device).backend();
  for (int i = 0; i < static_cast<int>(c10::ScalarType::NumOptions); ++i) {
    const auto dtype = static_cast<c10::ScalarType>(i);
    at::globalDeprecatedTypePropertiesRegistry().getDeprecatedTypeProperties(
        c10::dispatchKeyToBackend(kWrapperKey), dtype) = {backend, dtype};
  }
}

}  // namespace cct
