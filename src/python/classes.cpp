#include "python/classes.h"

#include <torch/csrc/autograd/python_variable.h>

#include "checks/subclass/classes.h"
#include "python/calls.h"
#include "subject/forwarding.h"

namespace cct {
namespace {

namespace py = pybind11;

// What is no tensor comes back as an undefined one.
std::function<at::Tensor(const at::Tensor&)> calling(py::object function) {
  return [held = hold(std::move(function))](const at::Tensor& tensor) {
    return with_gil([&] {
      const py::object returned = (*held)(tensor);
      return THPVariable_Check(returned.ptr()) ? returned.cast<at::Tensor>() : at::Tensor();
    });
  };
}

// An operator, called through a function of Python's.
class Spelled final : public ForwardingSubject {
 public:
  Spelled(const Subject& op, Held function)
      : ForwardingSubject(op), function_(std::move(function)) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    const auto call = [function = function_, &returns = schema()->returns()](const Stack& args) {
      return with_gil([&] { return from_python((*function)(to_python(args)), returns); });
    };
    return boxed_subject(name(), call)->instantiate(device, dtype);
  }

 private:
  Held function_;
};

class ClassesInPython final : public subclass::PythonClasses {
 public:
  Subclass named(const std::string& wrap, const std::string& unwrap) const override {
    return with_gil([&] {
      const py::object function_named = helper("cct._subclass", "function_named");
      return Subclass{
          .wrap = calling(function_named(wrap)),
          .unwrap = calling(function_named(unwrap)),
          .is_instance =
              [](const at::Tensor& tensor) {
                return tensor.key_set().has(c10::DispatchKey::Python);
              },
          .inner =
              [held = hold(helper("cct._subclass", "inner_tensors"))](const at::Tensor& instance) {
                return with_gil([&] { return (*held)(instance).cast<Tensors>(); });
              }};
    });
  }

  std::vector<std::string> definition_of(const std::string& wrap,
                                         const std::string& unwrap) const override {
    return with_gil([&] {
      return helper("cct._subclass", "definition_of")(wrap, unwrap)
          .cast<std::vector<std::string>>();
    });
  }

  RawStack where_defined(const at::Tensor& instance,
                         const std::vector<std::string>& methods) const override {
    return with_gil([&] {
      return interleave({}, runs_from(helper("cct._subclass", "where_defined")(instance, methods)));
    });
  }

  bool has_torch_function(const at::Tensor& instance) const override {
    return with_gil(
        [&] { return helper("cct._torch", "has_torch_function")(instance).cast<bool>(); });
  }

  std::vector<std::pair<std::string, SubjectPtr>> spellings_of(const Subject& op) const override {
    return with_gil([&] {
      std::vector<std::pair<std::string, SubjectPtr>> spellings;
      const py::dict by_name = helper("cct._spellings", "spellings_of")(op.name());
      for (const auto& [name, function] : by_name) {
        spellings.emplace_back(name.cast<std::string>(),
                               std::make_shared<Spelled>(op, hold(function.cast<py::object>())));
      }
      return spellings;
    });
  }

  at::Tensor round_trip(std::string_view name, const Stack& args) const override {
    return with_gil([&] {
      return helper("cct._round_trips", "run")(name, *to_python(args)).cast<at::Tensor>();
    });
  }
};

}  // namespace

void attach_classes() {
  static const ClassesInPython classes;
  subclass::set_python_classes(classes);
}

}  // namespace cct
