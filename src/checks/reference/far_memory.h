#pragma once

#include <cct/sample.h>

// Note [Offsets past 2^31]
// A kernel that computes offsets in 32 bits is right until a tensor reaches past 2^31 elements. No
// test has the memory for that, and none needs it: a few rows that lie far apart do as well, and so
// does a huge table of which only the end is looked at. See `vast_storage`. Such a tensor is made
// just for the length of a call, so nothing that copies or compares ever meets one.
namespace cct {

// The tensors are counted through the arguments.
struct FarPlacement {
  size_t tensor = 0;
  // Without this, the tensor's rows lie far apart. With it, the tensor is the end of a table, and
  // these indices point there.
  std::optional<size_t> indices{};
  int64_t rows_before = 0;  // In that table.
  bool moves_indices = true;
};

// Whether the tensor has rows that can lie so.
bool can_lie_far_apart(const at::Tensor& tensor);

// How many rows take a table of such rows past 2^31 elements, if the indices can say that. Else 0.
int64_t rows_before_far_end(const at::Tensor& table, const at::Tensor& indices);

// The subject with its arguments so placed. It throws if it would touch all of a table.
SubjectPtr with_far_arguments(const Subject& subject, const FarPlacement& placement);

}  // namespace cct
