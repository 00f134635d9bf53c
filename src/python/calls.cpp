#include "python/calls.h"

namespace cct {

namespace py = pybind11;

Frame frame_from(py::handle frame) {
  return std::make_from_tuple<Frame>(
      frame.cast<std::tuple<std::string, std::string, int, std::string>>());
}

PythonFrames runs_from(py::handle runs) {
  PythonFrames converted;
  for (const py::handle run : runs) {
    std::ranges::transform(run.cast<std::vector<py::object>>(),
                           std::back_inserter(converted.emplace_back()), frame_from);
  }
  return converted;
}

py::object helper(const char* module, const char* function) {
  return py::module_::import(module).attr(function);
}

void run_then_close(const Held& scope, c10::function_ref<void()> body) {
  const auto close = [&] { with_gil([&] { scope->attr("close")(); }); };
  try {
    body();
  } catch (...) {
    close();
    throw;
  }
  close();
}

void run_within(const Held& manager, c10::function_ref<void()> body) {
  const Held scope = with_gil([&] {
    py::object stack = helper("contextlib", "ExitStack")();
    stack.attr("enter_context")(*manager);
    return hold(std::move(stack));
  });
  run_then_close(scope, body);
}

void throw_as_cpp(const py::error_already_set& error) {
  if (error.matches(PyExc_KeyboardInterrupt)) {
    // Each call of Python then fails at once, and so does the last, which is the caller's own.
    PyErr_SetInterrupt();
    throw PythonError("interrupted", {}, /*declared=*/false);
  }
  const py::tuple described =
      helper("cct._frames", "describe")(error.value(), error.trace() ? error.trace() : py::none());
  PythonError raised(described[0].cast<std::string>(), interleave({}, runs_from(described[1])),
                     described[2].cast<bool>());
  raised.refuses = described[3].cast<std::optional<std::string>>();
  throw std::move(raised);
}

}  // namespace cct
