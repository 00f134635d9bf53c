#pragma once

#include <functional>
#include <span>

#include "run/target.h"

// Guesses samples in workers, for the operators that have none.

namespace cct {

// Calls its argument only when a line of progress is due.
using ShowProgress = std::function<void(const std::function<std::string()>& describe)>;

// Fills in each target's `guesses`, `guess_note` and `guessing_results`.
void guess_samples(std::span<Target* const> targets, const Expansion& expansion, PoolOptions pool,
                   const ShowProgress& show_progress);

// Adds a note with its inputs to each finding on a guess, since no file shows those.
void show_guessed_inputs(const Target& target, uint64_t seed, const PoolOptions& pool,
                         std::span<Result> results);

}  // namespace cct
