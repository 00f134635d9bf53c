#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/ledger.h"

namespace cct::layout {

inline constexpr const char* kFormMismatch = "form_mismatch";

// Holds an operator's in-place and out= forms, if it has any, to its run in `functional`.
void judge_forms(Baseline& functional, const Options& options, Ledger& ledger);

}  // namespace cct::layout
