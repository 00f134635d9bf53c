#pragma once

#include <cct/subject.h>
#include <torch/csrc/utils/pybind.h>

// Between Python's values and the dispatcher's. All need the GIL.
namespace cct {

// A reference that may be copied and dropped without the GIL.
using Held = std::shared_ptr<const pybind11::object>;
Held hold(pybind11::object object);

pybind11::list to_python(const Stack& values);

// One value for each of a schema's arguments or returns.
Stack from_python(const pybind11::list& values, const std::vector<c10::Argument>& formals);

// An operator's arguments in order, with defaults filled in. Throws if they do not fit.
Stack bind_arguments(const c10::FunctionSchema& schema, const pybind11::tuple& args,
                     const pybind11::dict& kwargs);

}  // namespace cct
