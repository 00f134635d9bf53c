#pragma once

#include "checks/compiled/observation.h"

// Note [Unsteady tensors]
// Among the millions of values of a network, some are always beyond the tolerance through no fault
// of a compiler's, and a model has no second sample to conclude on:
//   - Long sums round otherwise. The judge knows those, as doubts.
//   - A unit within rounding of a kink falls on its other side, and moves every gradient before it.
//   - A gradient that is zero in truth, as of a bias before a normalization, is all residue.
// The reference shows the last two itself, once its inputs and parameters are moved by a few ulps.
namespace cct {

struct Unsteady {
  std::vector<std::string> names{};
  // Whether one is so far off that a fault could hide in it. Double precision can then tell.
  bool could_hide_a_fault = false;
};

// Puts the reference's values in place of those tensors of `actual` that differ only so.
Unsteady settle_unsteady(Observation& actual, const Observation& expected,
                         const Execution& reference, Judge& judge);

}  // namespace cct
