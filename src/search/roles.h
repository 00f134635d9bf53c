#pragma once

#include "search/sketch.h"

// Where the search starts: what arguments usually are, by their names, or what a real call gave.
namespace cct::search {

// The likeliest call. Refuses a schema with an argument that no sketch can give, such as an object.
Sketch likeliest_sketch(const c10::FunctionSchema& schema);

// That call in other shapes and conventions, likeliest first.
std::vector<Sketch> other_starts(const Sketch& likeliest);

Sketch sketch_of(const Subject& subject, const Sample& sample);

// A tensor for the argument, beside data of these sizes.
TensorSketch usual_tensor(const Parameter& parameter, const Ints& data = {3, 4});

// An item for any other argument. None if there is no such thing.
c10::IValue usual_item(const Parameter& parameter);

// Whether callers expect no gradient for it, as for boxes.
bool is_usually_constant(const Parameter& parameter);

bool names_a_dim(const Parameter& parameter);
bool names_a_size(const Parameter& parameter);

}  // namespace cct::search
