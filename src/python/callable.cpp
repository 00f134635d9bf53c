#include "python/callable.h"

#include "subject/slots.h"

namespace cct {
namespace {

namespace py = pybind11;

NamedTensors named_tensors(const py::dict& by_name) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : by_name) {
    tensors.push_back({name.cast<std::string>(), tensor.cast<at::Tensor>()});
  }
  return tensors;
}

class CallableInstance final : public Instance {
 public:
  CallableInstance(py::handle callable, NamedTensors state)
      : callable_(callable), state_(std::move(state)) {}

  NamedTensors state() const override { return state_; }

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    const py::gil_scoped_acquire gil;
    const auto outputs = callable_(to_python(args), state.vec()).cast<Tensors>();
    return {outputs.begin(), outputs.end()};
  }

 private:
  py::handle callable_;
  NamedTensors state_;
};

class CallableSubject final : public Subject {
 public:
  explicit CallableSubject(py::handle callable)
      : callable_(callable),
        name_(callable.attr("name").cast<std::string>()),
        inputs_(named_tensors(callable.attr("inputs"))),
        state_(named_tensors(callable.attr("state"))) {}

  std::string name() const override { return name_; }
  std::string argument_name(size_t index) const override { return inputs_.at(index).name; }

  // Its state keeps the dtypes that the user gave it.
  std::unique_ptr<Instance> instantiate(c10::Device device,
                                        c10::ScalarType /*dtype*/) const override {
    NamedTensors state = state_;
    if (device != main_device(sample())) {
      for (auto& [name, tensor] : state) {
        tensor = tensor.detach().to(device).requires_grad_(tensor.requires_grad());
      }
    }
    return std::make_unique<CallableInstance>(callable_, std::move(state));
  }

  Sample sample() const {
    const Tensors tensors = tensors_of(inputs_);
    return {.args = {tensors.begin(), tensors.end()}};
  }

 private:
  py::handle callable_;
  std::string name_;
  NamedTensors inputs_;
  NamedTensors state_;
};

}  // namespace

Case case_of_callable(py::handle callable) {
  const auto subject = std::make_shared<CallableSubject>(callable);
  const Sample sample = subject->sample();
  return {
      .name = subject->name(), .subject = subject, .sample = sample, .dtype = main_dtype(sample)};
}

}  // namespace cct
