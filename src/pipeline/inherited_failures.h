#pragma once

#include <span>

#include "run/worker_pool.h"
#include "subject/case.h"

namespace cct {

// A module or a function is a program too. This marks as expected the known faults that autograd's
// own code shows in it, which its author can do nothing about. See Note [Whose fault].
void excuse_libtorchs_faults(const Case& program, const Options& options, const PoolOptions& pool,
                             std::span<Result> results);

}  // namespace cct
