#pragma once

#include <set>

#include "search/attempts.h"

// Finds samples that reach the branches of an operator. It first gets in, to one valid call, and
// then around: see Note [Getting in] and Note [Worth keeping]. It does no tensor work itself.
namespace cct::search {

struct SearchOptions {
  uint64_t seed = 0;
  std::optional<c10::ScalarType> dtype{};  // One that every sample has. By default, any.
  // How long to search. By default the work is counted, so that a seed always gives the same
  // samples.
  std::optional<double> seconds{};
};

struct Found {
  std::vector<std::string> samples{};  // By name. The real calls are not among them.
  std::optional<Sketch> root{};        // The simplest valid call.
  std::string reason{};                // Why there is no valid call, if there is none.
  std::set<uint64_t> edges{};          // That the samples reach, in an instrumented library.
  size_t deaths = 0;                   // How many guesses killed their worker.
  std::optional<Attempt> fault{};
  std::optional<Attempt> broken_precondition{};
};

Found find_samples(const Origins& origins, const std::vector<Sketch>& real_calls,
                   const SearchOptions& options, RunTrial run_trial);

}  // namespace cct::search
