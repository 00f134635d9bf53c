#pragma once

#include "python/values.h"
#include "subject/case.h"

namespace cct {

// The case that a `cct._subjects.Callable` stands for. Needs the GIL, and keeps no reference:
// `callable` must outlive the case.
Case case_of_callable(pybind11::handle callable);

}  // namespace cct
