#pragma once

#include <absl/functional/function_ref.h>

#include "search/sketch.h"

namespace cct::search {

enum class Goal : uint8_t {
  Ordinary,  // Sizes of a few elements, on which a check can tell rows from columns.
  Smallest,
  Nearest,  // To `plain` in its sizes too, so that all that is left to differ matters.
};

// A sketch that `is_as_good` accepts, and that is as near to `plain` and to the goal as
// `most_tries` questions could bring it.
Sketch shrink(Sketch sketch, const Sketch& plain, Goal goal, size_t most_tries,
              absl::FunctionRef<bool(const Sketch&)> is_as_good);

// How far it is from `plain` and from the goal.
double oddness(const Sketch& sketch, const Sketch& plain, Goal goal = Goal::Ordinary);

}  // namespace cct::search
