#pragma once

#include <string>

#include "checks/experiment/baseline.h"

namespace cct {

// How a run of `forward_ad` shows that its subject silently drops a tangent. Empty if it does not.
std::string why_tangent_is_dropped(const Baseline& forward);

}  // namespace cct
