#pragma once

#include "base/python.h"
#include "python/values.h"

// Calls from C++ to the package's own modules.
namespace cct {

pybind11::object helper(const char* module, const char* function);

// From a `cct._frames.Frame`, and from `Runs` of them.
Frame frame_from(pybind11::handle frame);
PythonFrames runs_from(pybind11::handle runs);

// Runs `body` without the GIL, and then closes the scope, which is an `ExitStack`.
void run_then_close(const Held& scope, c10::function_ref<void()> body);

// The same within a context manager.
void run_within(const Held& manager, c10::function_ref<void()> body);

[[noreturn]] void throw_as_cpp(const pybind11::error_already_set& error);

// Runs `body` with the GIL, and lets no exception of Python's out.
template <class Body>
auto with_gil(const Body& body) {
  const pybind11::gil_scoped_acquire gil;
  const pybind11::error_scope pending;
  try {
    return body();
  } catch (const pybind11::error_already_set& error) {
    throw_as_cpp(error);
  }
}

}  // namespace cct
