#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/ledger.h"

namespace cct::layout {

inline constexpr const char* kMismatch = "layout_mismatch";
inline constexpr const char* kThrows = "layout_throws";

enum class Slots : uint8_t { Together, AloneAndTogether };

// Runs the baseline's steps with slots in each layout, and holds them to a run on contiguous ones.
void judge_layouts(Baseline& plain, Slots slots, const Options& options, Ledger& ledger);

}  // namespace cct::layout
