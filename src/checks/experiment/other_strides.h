#pragma once

#include "checks/experiment/baseline.h"

namespace cct {

// The baseline's tensors with those of one step in each layout that changes strides: each alone,
// and then all together. None for LibTorch's own operators, which have samples in other layouts.
std::vector<Given> with_other_strides(const Baseline& plain, size_t step);

// The sample that has these inputs.
Sample sample_of(const Baseline& plain, const Given& given);

// A note for each tensor that is not simply contiguous.
std::vector<Note> unusual_layouts_of(const std::vector<Slot>& slots);

}  // namespace cct
