#pragma once

#include <functional>
#include <span>

#include "run/target.h"

// Searches for targets' samples, in workers.

namespace cct {

// Calls its argument only when a line of progress is due.
using ShowProgress = std::function<void(const std::function<std::string()>& describe)>;

struct Guessing {
  Expansion expansion{};
  PoolOptions pool{};
  std::optional<double> seconds{};  // See `SearchOptions`.
  std::string corpus{};             // The folder that new samples are saved in, if any.
  ShowProgress show_progress{};
  Options options{};                   // For a survey's comparisons.
  std::vector<const Check*> checks{};  // Those that a survey is for.
};

// Fills in `guesses`, `guess_note` and `guessing_results`, for each target that `awaits_search`
// or `awaits_survey`. Throws if the corpus cannot be written.
void guess_samples(std::span<Target> targets, Guessing guessing);

// Adds a note with its inputs to each finding on a guess, since no file shows those.
void show_guessed_inputs(const Target& target, const Expansion& expansion, const PoolOptions& pool,
                         std::span<Result> results);

}  // namespace cct
