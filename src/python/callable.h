#pragma once

#include "python/values.h"
#include "subject/case.h"

namespace cct {

// The case that a `cct._callable.Callable` stands for. Needs the GIL.
Case case_of_callable(pybind11::object callable);

}  // namespace cct
