#pragma once

#include <cct/check.h>

#include "checks/experiment/ledger.h"

namespace cct {

inline constexpr const char* kOffsetOverflow = "offset_overflow";

// Holds the subject, with one argument after another that far out, to its own plain call. See Note
// [Offsets past 2^31].
void judge_far_offsets(const Subject& subject, const Sample& sample, const Options& options,
                       Ledger& ledger);

}  // namespace cct
