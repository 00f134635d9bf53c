#pragma once

#include <cct/subject.h>
#include <torch/csrc/utils/pybind.h>

// Between Python's values and the dispatcher's. All need the GIL.
namespace cct {

pybind11::list to_python(const Stack& values);

// One value for each of a schema's arguments or returns.
Stack from_python(const pybind11::list& values, const std::vector<c10::Argument>& formals);

// An operator's arguments in order, with defaults filled in. Throws if they do not fit.
Stack bind_arguments(const c10::FunctionSchema& schema, const pybind11::tuple& args,
                     const pybind11::dict& kwargs);

}  // namespace cct
