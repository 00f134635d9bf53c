#pragma once

#include "run/target.h"

namespace cct {

// Some of a target's results.
struct Failures {
  const Target* target = nullptr;
  std::vector<Result> results{};
};

// Whether a failure of this result can be shown on a smaller sample: one on a guess, or on a sample
// of an operator's entry.
bool can_shrink(const Target& target, const Result& result);

// Each result stands for its first finding. Runs an item for each failure that a smaller guess
// shows too, whose name ends in "+shrunk".
void shrink_failures(const Failures& failures, const Job& job, const PoolOptions& pool,
                     Worker& worker);

}  // namespace cct
