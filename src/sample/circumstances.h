#pragma once

#include <cct/subject.h>

namespace cct {

// What sets a call apart, beyond its arguments.
struct Circumstances {
  bool is_redrawn = false;     // Whether the parameters have other values.
  int64_t config = 0;          // See `use_triton_config`.
  size_t gradient_layout = 0;  // Of each grad_output. It counts through `all_layouts` from 1.

  bool operator==(const Circumstances&) const = default;
};

// A module whose arguments go from one dtype to another takes its parameters along.
struct Retyping {
  c10::ScalarType from = at::kFloat;
  c10::ScalarType to = at::kFloat;
};

// Two subjects whose parameters have the same names and values get the same new ones.
SubjectPtr in_circumstances(SubjectPtr subject, const Circumstances& circumstances,
                            Retyping retyping, uint64_t seed);

}  // namespace cct
