#include "python/callable.h"

#include "checks/dynamo/dynamo.h"
#include "exec/device.h"
#include "python/calls.h"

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

using NamedValues = std::vector<std::pair<std::string, c10::IValue>>;

// pip's PyTorch does not export what `toTypeInferredIValue` calls.
c10::IValue option_from(py::handle value) {
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) return value.cast<int64_t>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  return value.cast<std::string>();
}

NamedValues options_of(const py::object& callable) {
  NamedValues options;
  for (const auto& [name, value] : callable.attr("options").cast<py::dict>()) {
    options.emplace_back(name.cast<std::string>(), option_from(value));
  }
  return options;
}

// Tensors and None, within tuples and dicts.
c10::IValue output_from(py::handle value) {
  if (value.is_none()) return {};
  if (py::isinstance<py::dict>(value)) {
    const c10::impl::GenericDict items(c10::StringType::get(), c10::AnyType::get());
    for (const auto& [key, item] : value.cast<py::dict>()) {
      items.insert(key.cast<std::string>(), output_from(item));
    }
    return items;
  }
  if (!py::isinstance<py::tuple>(value)) return value.cast<at::Tensor>();
  Stack items;
  for (const py::handle item : value) items.push_back(output_from(item));
  return c10::ivalue::Tuple::create(std::move(items));
}

class CallableInstance final : public Instance {
 public:
  CallableInstance(Held callable, NamedTensors state)
      : callable_(std::move(callable)), state_(std::move(state)) {}

  NamedTensors state() const override { return state_; }

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    const py::gil_scoped_acquire gil;
    Stack outputs;
    for (const py::handle output : (*callable_)(to_python(args), state.vec())) {
      outputs.push_back(output_from(output));
    }
    return outputs;
  }

  void resume(c10::ArrayRef<at::Tensor> state, const std::function<void()>& backward) override {
    if (state.empty()) return backward();
    run_then_close(with_gil([&] { return hold(callable_->attr("resumed")(state.vec())); }),
                   backward);
  }

  void in_succession(const std::function<void()>& calls) override {
    run_then_close(with_gil([&] { return hold(callable_->attr("state").attr("remembering")()); }),
                   calls);
  }

 private:
  Held callable_;
  NamedTensors state_;
};

class CallableSubject final : public PythonSubject {
 public:
  explicit CallableSubject(py::object callable)
      : name_(callable.attr("name").cast<std::string>()),
        inputs_(named_tensors(callable.attr("inputs"))),
        options_(options_of(callable)),
        state_(named_tensors(callable.attr("state").attr("tensors"))),
        callable_(hold(std::move(callable))) {}

  std::string name() const override { return name_; }

  std::string argument_name(size_t index) const override {
    if (index < inputs_.size()) return inputs_[index].name;
    const size_t option = index - inputs_.size();
    return option < options_.size() ? options_[option].first : Subject::argument_name(index);
  }

  // Its state keeps the dtypes that the user gave it.
  std::unique_ptr<Instance> instantiate(c10::Device device,
                                        c10::ScalarType /*dtype*/) const override {
    NamedTensors state = state_;
    if (device != main_device(example())) {
      for (auto& [name, tensor] : state) tensor = moved_to(device, tensor);
    }
    return std::make_unique<CallableInstance>(callable_, std::move(state));
  }

  SubjectPtr side(const std::optional<Compiling>& compiling) const override {
    return with_gil([&] {
      const py::object side = callable_->attr("side");
      return std::make_shared<CallableSubject>(
          compiling
              ? side(helper("cct._compile", "compiler")(compiling->backend, compiling->dynamic))
              : side());
    });
  }

  std::vector<std::string> unseen() const override {
    return with_gil([&] { return callable_->attr("unseen").cast<std::vector<std::string>>(); });
  }

  bool is_pytorchs() const override {
    return with_gil([&] { return callable_->attr("is_pytorchs").cast<bool>(); });
  }

  bool is_compiled() const override {
    return with_gil([&] { return callable_->attr("is_compiled").cast<bool>(); });
  }

  bool is_specialized() const override {
    return with_gil([&] { return callable_->attr("is_specialized").cast<bool>(); });
  }

  std::string subclass_with_history() const override {
    return with_gil([&] { return callable_->attr("subclass_with_history").cast<std::string>(); });
  }

  Sample example() const override {
    const Tensors tensors = tensors_of(inputs_);
    Sample sample{.args = {tensors.begin(), tensors.end()}};
    for (const auto& [name, value] : options_) sample.args.push_back(value);
    return sample;
  }

 private:
  std::string name_;
  NamedTensors inputs_;
  NamedValues options_;
  NamedTensors state_;
  Held callable_;
};

}  // namespace

SubjectPtr reference_of_operator(py::object function) {
  if (function.is_none()) return nullptr;
  return boxed_subject("the reference", [held = hold(std::move(function))](const Stack& args) {
    const py::gil_scoped_acquire gil;
    Stack outputs;
    for (const py::handle output : (*held)(to_python(args))) outputs.push_back(output_from(output));
    return outputs;
  });
}

Case case_of_callable(py::object callable) {
  const auto name = callable.attr("case_name").cast<std::string>();
  const auto subject = std::make_shared<CallableSubject>(std::move(callable));
  const Sample sample = subject->example();
  return {.name = name, .subject = subject, .sample = sample, .dtype = main_dtype(sample)};
}

}  // namespace cct
