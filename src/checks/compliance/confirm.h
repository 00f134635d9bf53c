#pragma once

#include <cct/result.h>

#include "checks/experiment/baseline.h"

namespace cct {

// Tries the finding's simplest permutation with real subclasses, batched tensors under vmap and
// functional ones, and adds a note for each: it breaks, it works, or it could not be tried.
void confirm(Finding& finding, const Baseline& plain);

}  // namespace cct
