#pragma once

#include "search/sketch.h"

// Changes of shape: to tensors together, which often keeps them in agreement, and to one alone.
namespace cct::search {

// The sizes of the call's tensors, and its small integers: each once, and none below 1.
Ints sizes_in(const Sketch& sketch);

// Around powers of two, mostly. Ascending.
const Ints& telling_sizes();

// Gives every size `from` the size `to`, in tensors and in the integers that name sizes.
void resize(Sketch& sketch, int64_t from, int64_t to);

Ints with_rank(Ints sizes, size_t rank, bool at_front);

// Gives the tensors of the main one's rank this one, by dimensions at their front or their back.
void rerank(Sketch& sketch, size_t rank, bool at_front);

// Gives the tensors of the main one's shape this one.
void reshape(Sketch& sketch, const Ints& sizes);

Edits rank_edits(const Sketch& sketch);
Edits size_edits(const Sketch& sketch, const Ints& sizes);
Edits extreme_edits(const Sketch& sketch);  // To no element, to one, and to very many.

// The shapes that the tensor at this place may need, given the others.
std::vector<Ints> shapes_for(const Sketch& sketch, size_t place);

}  // namespace cct::search
