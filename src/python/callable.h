#pragma once

#include "python/values.h"
#include "subject/case.h"

namespace cct {

// The case that a `cct._callable.Callable` stands for. Needs the GIL.
Case case_of_callable(pybind11::object callable);

// From a function that takes a list of the operator's arguments, and returns one of tensors. Null
// for None.
SubjectPtr reference_of_operator(pybind11::object function);

}  // namespace cct
