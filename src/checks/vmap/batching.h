#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/ledger.h"

namespace cct::vmap {

inline constexpr const char* kMismatch = "vmap_mismatch";
inline constexpr const char* kThrows = "vmap_throws";

// Runs the baseline's last step under vmap, with each slot batched alone and then all of them, at
// each place of the batch dimension. Holds it to a loop, and stops at the first fault.
void judge_last_step(Baseline& plain, const Options& options, Ledger& ledger);

}  // namespace cct::vmap
