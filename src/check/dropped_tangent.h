#pragma once

#include <string>

#include "check/plain_run.h"

namespace cct {

// How a run of `forward_ad` shows that its subject silently drops a tangent. Empty if it does not.
std::string why_tangent_is_dropped(const PlainRun& forward);

}  // namespace cct
