#pragma once

#include <cct/result.h>

#include "search/sketch.h"
#include "subject/case.h"

namespace cct::search {

// What an operator made of one guess.
struct Outcome {
  std::string complaint{};  // Why it is no valid sample. Empty if it is one.
  uint64_t site = 0;        // Where that was thrown, as far as is known.
  bool is_too_costly = false;
  bool overran = false;  // See Note [Guarded memory].
  bool overwrote = false;
  bool got_past_forward = false;
  // How the process ended, if it did. A sample whose forward returned is still valid.
  std::string death{};
  bool hung = false;

  // Of the forward's results.
  bool has_nan = false;
  bool has_infinity = false;
  bool has_no_elements = false;
  bool is_unwritten = false;  // In part.

  bool is_differentiable = false;
  std::vector<uint64_t> constants{};  // The arguments that it refuses to differentiate by.
  std::vector<uint64_t> ignored{};    // Those that its backward gives no gradient.
  bool backward_throws = false;
  bool gradient_has_nan = false;

  std::vector<uint64_t> features{};  // See `Behaviour`. The rules that it breaks count too.
  // What it throws after the forward, and how its results differ under wrappers.
  std::vector<uint64_t> mishaps{};
  std::vector<uint64_t> edges{};  // These two are of an instrumented library.
  std::vector<uint64_t> comparisons{};
  uint64_t digest = 0;  // Of the results and gradients.
  uint64_t results = 0;
  uint64_t calls = 0;
  uint64_t elements = 0;

  bool is_valid() const { return complaint.empty(); }
};

struct Attempt {
  Sketch sketch{};
  Outcome outcome{};

  bool is_usable() const { return outcome.is_valid() && !outcome.has_nan; }
};

enum class Trial : char {
  Whole = 'w',
  OnMeta = 'm',  // Gives only a complaint, and is safe on any sizes.
  // As the first, but it also sees a read just past a result. A kernel that counts on its results'
  // alignment may die of that.
  Tight = 't',
  Fatal = 'f',  // As the first, but an overrun ends the process.
};

// Runs the forward, the backward and a few permutations of wrappers. It may crash or hang. Whatever
// goes wrong after the forward is evidence for the checks to find, and no reason to drop the
// sample.
Outcome run_trial(const Case& guess, Trial trial, const std::string& device);

// For a process that died in `run_trial`.
Outcome outcome_of_death(const Result& death);

}  // namespace cct::search

namespace cct::detail {

template <>
inline constexpr auto fields<search::Outcome> = std::tuple{
    Field("complaint", &search::Outcome::complaint, kUnlessBlank),
    Field("site", &search::Outcome::site, kUnlessBlank),
    Field("is_too_costly", &search::Outcome::is_too_costly, kUnlessBlank),
    Field("overran", &search::Outcome::overran, kUnlessBlank),
    Field("overwrote", &search::Outcome::overwrote, kUnlessBlank),
    Field("got_past_forward", &search::Outcome::got_past_forward, kUnlessBlank),
    Field("has_nan", &search::Outcome::has_nan, kUnlessBlank),
    Field("has_infinity", &search::Outcome::has_infinity, kUnlessBlank),
    Field("has_no_elements", &search::Outcome::has_no_elements, kUnlessBlank),
    Field("is_unwritten", &search::Outcome::is_unwritten, kUnlessBlank),
    Field("is_differentiable", &search::Outcome::is_differentiable, kUnlessBlank),
    Field("constants", &search::Outcome::constants, kUnlessBlank),
    Field("ignored", &search::Outcome::ignored, kUnlessBlank),
    Field("backward_throws", &search::Outcome::backward_throws, kUnlessBlank),
    Field("gradient_has_nan", &search::Outcome::gradient_has_nan, kUnlessBlank),
    Field("mishaps", &search::Outcome::mishaps, kUnlessBlank),
    Field("features", &search::Outcome::features, kUnlessBlank),
    Field("edges", &search::Outcome::edges, kUnlessBlank),
    Field("comparisons", &search::Outcome::comparisons, kUnlessBlank),
    Field("digest", &search::Outcome::digest, kUnlessBlank),
    Field("results", &search::Outcome::results, kUnlessBlank),
    Field("calls", &search::Outcome::calls, kUnlessBlank),
    Field("elements", &search::Outcome::elements, kUnlessBlank),
};

}  // namespace cct::detail
