#pragma once

#include <c10/util/FunctionRef.h>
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

  // What a survey goes by. See `Meter`.
  double work = 0;
  double work_of_a_call = 0;
  uint64_t slots = 0;
  uint64_t configs = 0;
  bool has_state = false;
  bool has_kernel = false;
  bool has_own_backward = false;
  bool is_interpreted = false;

  // Of a comparison with the reference, which took the call.
  std::string refusal{};                // The candidate's.
  std::vector<std::string> failures{};  // The rule and the place of each finding.
  bool is_in_doubt = false;
  bool is_specialized = false;  // Whether a side was traced for the example's sizes and dtypes.
  bool is_compiled = false;     // Whether a side is, outside a search.

  bool is_valid() const { return complaint.empty(); }
};

inline constexpr size_t kMostBytesInASurvey = size_t{256} << 20;  // In one tensor.

// What a survey allows one trial.
struct Allowance {
  double most_work = 0;                 // For each call of a subject. See `Meter`.
  std::vector<std::string> failures{};  // Those of the example, which need no second look.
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
  Plain = 'p',  // As the first, with no wrappers.
  // These hold it to its reference: in full, and in full only if a quick run differs.
  Compared = 'c',
  Screened = 's',
  ScreenedForward = 'o',  // With no gradients in the quick run.
  // As a plain one, of one side of a comparison, whatever the other makes of the call.
  Reference = 'r',
  Candidate = 'a',
};

// Runs the forward, the backward and a few permutations of wrappers. It may crash or hang. Whatever
// goes wrong after the forward is evidence for the checks to find, and no reason to drop the
// sample.
Outcome run_trial(const Case& guess, Trial trial, const std::string& device);

// Fills in what a survey goes by, after `run` on the guess with its subjects under a meter. Each of
// their calls may do so much work.
Outcome metered_trial(const Case& guess, double most_work,
                      c10::function_ref<Outcome(const Case&)> run);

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
    Field("work", &search::Outcome::work, kUnlessBlank),
    Field("work_of_a_call", &search::Outcome::work_of_a_call, kUnlessBlank),
    Field("slots", &search::Outcome::slots, kUnlessBlank),
    Field("configs", &search::Outcome::configs, kUnlessBlank),
    Field("has_state", &search::Outcome::has_state, kUnlessBlank),
    Field("has_kernel", &search::Outcome::has_kernel, kUnlessBlank),
    Field("has_own_backward", &search::Outcome::has_own_backward, kUnlessBlank),
    Field("is_interpreted", &search::Outcome::is_interpreted, kUnlessBlank),
    Field("refusal", &search::Outcome::refusal, kUnlessBlank),
    Field("failures", &search::Outcome::failures, kUnlessBlank),
    Field("is_specialized", &search::Outcome::is_specialized, kUnlessBlank),
    Field("is_compiled", &search::Outcome::is_compiled, kUnlessBlank),
    Field("is_in_doubt", &search::Outcome::is_in_doubt, kUnlessBlank),
};

}  // namespace cct::detail
