#pragma once

#include "search/sketch.h"

// Learns an operator's constraints from what it says when it refuses a call.
namespace cct::search {

// A complaint without its numbers and dtypes, which tells one check of the operator's from another.
std::string gist_of(std::string_view complaint);

// The arguments that it names.
std::vector<size_t> arguments_in(std::string_view complaint, const Sketch& sketch);

// Changes that take up the shapes, choices, dtypes and numbers in it, likeliest first.
Edits repairs_for(std::string_view complaint, const Sketch& sketch);

// Changes that each put `to` where the call has `from`: a size, a rank, a length or an integer.
// Those to the `suspects` come first.
Edits substitutions(const Sketch& sketch, int64_t from, int64_t to,
                    const std::vector<size_t>& suspects = {});

}  // namespace cct::search
