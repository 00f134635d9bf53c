#pragma once

#include <string>
#include <vector>

#include "checks/experiment/experiment.h"

namespace cct {

// One letter for each slot of each step.
using Permutation = std::string;
inline constexpr char kWrapped = 'w';
inline constexpr char kPlain = 'p';

// Stands for the run that has every slot wrapped, and every factory's result too.
inline constexpr std::string_view kModeRun = "mode";

struct PermutationPlan {
  // Sorted, so that those that agree on the first steps are neighbours. The first is all plain.
  std::vector<Permutation> permutations{};
  int64_t left_out = 0;
  bool exhaustive = true;
};

// Every permutation if there are at most `limit`, and otherwise a covering set: each slot alone
// wrapped and alone plain, which also puts every pair of slots in its four states. Those with a
// plain destination and a wrapped source are left out, since no caller may make such a call.
PermutationPlan plan_permutations(const std::vector<Step>& steps, int64_t limit);

// The legal permutations that differ from this one in one slot.
std::vector<Permutation> neighbours_of(const Permutation& permutation,
                                       const std::vector<Step>& steps);

// A smallest set of slots whose states suffice for failure: `failing[i]` holds for every one of
// `permutations` that agrees with the result. The slots that do not matter are '.'.
std::string smallest_condition(const std::vector<Permutation>& permutations,
                               const std::vector<bool>& failing);

// Orders by how many slots are wrapped.
bool is_simpler(const Permutation& a, const Permutation& b);

}  // namespace cct
