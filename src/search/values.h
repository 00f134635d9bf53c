#pragma once

#include "search/sketch.h"

namespace cct::search {

// The call that the sketch describes. A tensor's values depend on the seed and its own place alone.
Stack arguments_of(const Sketch& sketch, uint64_t seed);

}  // namespace cct::search
