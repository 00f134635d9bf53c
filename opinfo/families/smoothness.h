#pragma once

#include <functional>

#include "families/common.h"

// Conditions for `Entry::nonsmooth`, which hold of calls from case files as of an entry's own.
namespace cct::opinfo {

using Condition = std::function<bool(const Stack& args)>;

/// The `bool` argument at this position is true.
Condition is_set(size_t position);

inline constexpr const char* kWrittenTwice =
    "an element is written twice, and which write lasts is not defined";

/// Whether any two places along `dim` have the same index.
bool repeats(const at::Tensor& indices, int64_t dim = -1);

}  // namespace cct::opinfo
