#pragma once

#include <absl/status/statusor.h>

#include "sample/dice.h"
#include "search/attempts.h"

// The first half of a search: one valid call, as ordinary as can be, to derive the others from.
namespace cct::search {

// From the schema alone. See Note [Getting in]. An error says why there is none.
absl::StatusOr<Attempt> find_way_in(Attempts& attempts, Dice& dice);

// From a real call that is large. Every change to that would take as long as hundreds to this.
Attempt scaled_down(const Attempt& real, Attempts& attempts);

}  // namespace cct::search
