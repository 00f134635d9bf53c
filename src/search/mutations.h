#pragma once

#include "sample/dice.h"
#include "search/sketch.h"

// The ways in which one call may differ from another, along the axes that code branches on.
namespace cct::search {

struct Axis {
  enum class Of : uint8_t { Shapes, Dtypes, Values, Memory, Gradients, Presence, Items };

  Of of = Of::Shapes;
  std::optional<size_t> argument{};             // With none, it changes several together.
  std::function<Edits(const Sketch&)> edits{};  // The likeliest to matter come first.
};

// What a change is for. A call that is refused may need anything, but one that is accepted must
// keep the roles of its indices and offsets, which the operator may take on trust.
enum class Aim : uint8_t { GetIn, GetAround };

// They serve every sketch of the same operator.
std::vector<Axis> axes_of(const Sketch& sketch, Aim aim);

// One change along the axis, and more often an early one.
Sketch mutated(const Sketch& sketch, const Axis& axis, Dice& dice);

// With a random shape for its main tensors, and some of them broadcast.
Sketch reshaped(const Sketch& sketch, Dice& dice);

// Repeats or drops the last items or tensors of a list.
void set_length(Term& term, size_t length);

// Gives the tensor this dtype, and values that suit it.
void retype(Sketch& sketch, size_t place, c10::ScalarType dtype);

// The same for all the tensors that hold numbers, or for all the indices if it is a dtype for
// those.
void retype_all(Sketch& sketch, c10::ScalarType dtype);

}  // namespace cct::search
