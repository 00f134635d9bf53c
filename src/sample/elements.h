#pragma once

#include <c10/core/ScalarType.h>

#include <cstddef>

#include "base/json.h"

// One element of a tensor, between JSON and memory.
namespace cct {

struct ElementCodec {
  // Refuses a value that the dtype cannot hold. Floating-point values are rounded.
  void (*read)(const Json& json, std::byte* element);
  // The fewest digits that read back as the same element.
  Json (*write)(const std::byte* element);
};

// Refuses the quantized and packed dtypes.
ElementCodec element_codec(c10::ScalarType dtype);

}  // namespace cct
