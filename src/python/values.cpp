#include "python/values.h"

#include <torch/csrc/jit/python/pybind_utils.h>

#include "subject/operators.h"

namespace cct {

Held hold(pybind11::object object) {
  return {new pybind11::object(std::move(object)), [](const pybind11::object* held) {
            const pybind11::gil_scoped_acquire gil;
            delete held;
          }};
}

pybind11::list to_python(const Stack& values) {
  pybind11::list list;
  for (const c10::IValue& value : values) list.append(torch::jit::toPyObject(value));
  return list;
}

Stack from_python(const pybind11::list& values, const std::vector<c10::Argument>& formals) {
  Stack stack;
  for (size_t i = 0; i < formals.size(); ++i) {
    stack.push_back(torch::jit::toIValue(values[i], formals[i].real_type(), formals[i].N()));
  }
  return stack;
}

Stack bind_arguments(const c10::FunctionSchema& schema, const pybind11::tuple& args,
                     const pybind11::dict& kwargs) {
  const torch::jit::ToIValueAllowNumbersAsTensors as_in_aten(!is_users(schema.name()));
  return torch::jit::createStackForSchema(schema, args, pybind11::kwargs(kwargs), std::nullopt);
}

}  // namespace cct
