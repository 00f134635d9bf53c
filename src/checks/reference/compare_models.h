#pragma once

#include "checks/reference/settings.h"

namespace cct {

// Holds one model to another, pairing their parameters and buffers by name. Throws if the
// reference does.
Result compare_models(const Subject& reference, const Subject& candidate, const Sample& sample,
                      const ParitySettings& settings);

}  // namespace cct
