#pragma once

#include "run/target.h"

namespace cct {

// Some of a target's results. Each stands for its first finding.
struct Failures {
  const Target* target = nullptr;
  std::vector<Result> results{};
};

// Whether the one has the first finding of the other, or else its error.
bool fails_alike(const Result& found, const Result& known);

// Whether a failure of this result can be shown on a smaller guess.
bool can_shrink_guess(const Target& target, const Result& result);

// Runs an item for each failure that a smaller guess shows too, whose name ends in "+shrunk".
void shrink_guesses(const Failures& failures, const Job& job, const PoolOptions& pool,
                    Worker& worker);

// Note [Shrinking an entry's sample]
// An entry's author may have kept to a precondition that the operator does not check. A smaller
// sample can break that, and then fail even after the fault is mended. So it gets no result of its
// own, and is only shown in a note.
bool can_shrink_sample(const Target& target, const Result& result);

// Sends that note for each failure, or an empty message if no smaller sample shows it.
void describe_smaller_samples(const Failures& failures, const Job& job, const PoolOptions& pool,
                              Worker& worker);

}  // namespace cct
