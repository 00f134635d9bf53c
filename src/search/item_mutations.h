#pragma once

#include "search/mutations.h"

// Changes to the arguments that are no tensors.
namespace cct::search {

Edit setting(size_t argument, Stack items);

// To other values, and for a list to other lengths.
Edits item_edits(const Sketch& sketch, size_t argument, Aim aim);

// Of all the flags together.
Edits flag_edits(const Sketch& sketch);

}  // namespace cct::search
