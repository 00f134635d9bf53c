#pragma once

#include <cct/stages.h>

#include "checks/reference/settings.h"

namespace cct {

// `verify_stages` for a subject. The comparison, level and seed are those of `settings`. Throws if
// eager does.
Result compare_stages(const Subject& subject, const Sample& sample, const StageOptions& options,
                      const ParitySettings& settings);

}  // namespace cct
