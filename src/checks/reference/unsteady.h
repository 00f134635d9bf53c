#pragma once

#include "checks/reference/observation.h"

// Note [Unsteady tensors]
// Among the millions of values of a network, some are always beyond the tolerance through no fault
// of a compiler's, and a model has no second sample to conclude on:
//   - Long sums round otherwise. The judge knows most of those, as doubts.
//   - A unit within rounding of a kink falls on its other side, and moves every gradient before it.
//   - A gradient that is zero in truth, as of a bias before a normalization, is all residue.
// The reference shows the last two itself, once its inputs and parameters are moved by a few ulps.
// It cannot show how much worse the candidate sums. But in double precision such an error is about
// as many ulps again. A fault is far more of them there, or far fewer if only float32 has it.
namespace cct {

// Both sides once more. Empty if either has no double precision.
struct InDouble {
  NamedTensors actual{};
  NamedTensors expected{};
  std::vector<Finding> findings{};
};

// Judges only the tensors of these names.
using RunInDouble = c10::function_ref<InDouble(const std::vector<std::string>& names)>;

struct Unsteady {
  std::vector<std::string> names{};
  std::vector<Finding> hidden{};  // The faults that double precision shows in those.
};

// Puts the reference's values in place of those tensors of `actual` that differ only so.
Unsteady settle_unsteady(Observation& actual, const Observation& expected,
                         const Execution& reference, Judge& judge, RunInDouble run_in_double);

}  // namespace cct
