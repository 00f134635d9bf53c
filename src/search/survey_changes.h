#pragma once

#include "sample/dice.h"
#include "search/dimensions.h"
#include "search/trial.h"

// What kernels break on, as changes to a valid call. Each list starts with the likeliest.
namespace cct::search {

// The call that a survey changes, and what is known of it.
struct Ground {
  Sketch root{};
  bool is_root_affordable = false;
  Sketch sketch{};  // The root, or a smaller form of it.
  Outcome outcome{};
  std::vector<Dimension> dimensions{};
  std::vector<c10::ScalarType> dtypes{};  // The others that it takes.
};

// In float16, PyTorch's own operators overflow on the square of 256 or of its inverse. So code that
// only composes those is spared such values, and a kernel is not.
bool suits(Twist twist, const Ground& ground, std::optional<c10::ScalarType> dtype = {});

// One after the other.
Edit together(Edits edits);

// The other dimensions give way if the call would be large, as far as suits the values `beside` it.
Edit with_size(const Ground& ground, const Dimension& dimension, int64_t size,
               Twist beside = Twist::None);
// Of every tensor that holds floating-point data.
Edit with_twist(Twist twist);
Edit with_dtype(c10::ScalarType dtype);

// The dtypes beside its own that a call may be tried in.
std::vector<c10::ScalarType> other_dtypes(const Ground& ground);

Edits size_changes(const Ground& ground, const Dimension& dimension);
// With one leading dimension more, or one fewer.
Edits batch_changes(const Ground& ground);
Edits value_changes(const Ground& ground);
Edits value_changes_of_each(const Ground& ground);
// Values that show at a ragged or a long size, and some at the root's.
Edits value_changes_at_other_sizes(const Ground& ground);
// `sunken` is for a reference that takes `masked`: a kernel may have a number in place of -inf.
struct MaskChanges {
  Edit masked;
  Edit sunken;
};
std::optional<MaskChanges> mask_changes(const Ground& ground);

// Other masks, and indices that are all the first or all the last.
Edits index_changes(const Ground& ground);
// For each tensor of integers, and each size that they may be indices into.
struct IndexBounds {
  Edit past_the_end;
  Edit negative;
};
std::vector<IndexBounds> index_bounds(const Ground& ground);

Edits changes_in_dtype(const Ground& ground, c10::ScalarType dtype);
Edits layout_changes(const Ground& ground);
Edits gradient_changes(const Ground& ground);
Edits config_changes(const Ground& ground);
// Of flags, dims and numbers. A string needs to know what is refused: see `string_changes`.
Edits option_changes(const Ground& ground, bool changes_numbers);
// The first is a value that no operator takes.
Edits string_changes(const Sketch& sketch, size_t argument);

Edit several_changes(const Ground& ground, Dice& dice);

}  // namespace cct::search
