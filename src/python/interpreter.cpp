#include "python/interpreter.h"

#include <absl/cleanup/cleanup.h>
#include <torch/csrc/Exceptions.h>
#include <unistd.h>

#include <cerrno>

#include "python/callable.h"
#include "python/calls.h"

namespace cct {
namespace {

namespace py = pybind11;

std::string name_in(const c10::FunctionSchema& schema) {
  return c10::toString(schema.operator_name());
}

class Interpreter final : public Python {
 public:
  std::vector<const void*> binaries() const override {
    return {reinterpret_cast<const void*>(&PyEval_GetFrame),
            reinterpret_cast<const void*>(&torch::translate_exception_to_python),
            reinterpret_cast<const void*>(&runs_from)};
  }

  PythonFrames frames() const override {
    return with_gil([] { return runs_from(helper("cct._frames", "of_caller")()); });
  }

  void translate_exception() const override {
    const py::gil_scoped_acquire gil;
    try {
      throw;
    } catch (python_error& error) {
      error.restore();
    } catch (const py::error_already_set& error) {
      throw_as_cpp(error);
    } catch (...) {
      return;
    }
    if (PyErr_Occurred() != nullptr) throw_as_cpp(py::error_already_set());
  }

  pid_t fork() const override {
    return with_gil([] {
      helper("cct._process", "before_fork")();
      PyOS_BeforeFork();
      const pid_t child = ::fork();
      if (child != 0) {
        const absl::Cleanup keep_cause = [cause = errno] { errno = cause; };
        PyOS_AfterFork_Parent();
        return child;
      }
      PyOS_AfterFork_Child();
      try {
        helper("cct._process", "in_worker")();
      } catch (const py::error_already_set&) {
        _exit(1);  // It must not go on as a second parent.
      }
      return child;
    });
  }

  bool has_other_threads() const override {
    return with_gil([] { return helper("threading", "active_count")().cast<int>() > 1; });
  }

  std::vector<std::string> import(const std::string& module) const override {
    return ask_about("cct._library", "import_library", module);
  }

  bool stands_for_function(const std::string& op) const override {
    return with_gil([&] { return helper("cct._functions", "by_operator").contains(op); });
  }

  std::pair<SubjectPtr, Stack> function_behind(const std::string& op,
                                               const Stack& args) const override {
    return with_gil([&] {
      Case call = case_of_callable(helper("cct._functions", "callable_for")(op, to_python(args)));
      return std::pair(std::move(call.subject), std::move(call.sample.args));
    });
  }

  bool has_imported(const std::string& module) const override {
    return with_gil([&] { return helper("sys", "modules").contains(module); });
  }

  std::vector<std::string> keys_of(const std::string& op) const override {
    return ask_about("cct._torch", "python_keys_of", op);
  }

  std::vector<std::string> imports_of(const std::string& op) const override {
    return ask_about("cct._registrations", "imports_of", op);
  }

  std::string path_of_fake(const c10::FunctionSchema& schema, const Stack& args) const override {
    return with_gil([&] {
      return helper("cct._fakes", "path_of")(name_in(schema), to_python(args)).cast<std::string>();
    });
  }

  Stack call_fake(const c10::FunctionSchema& schema, const Stack& meta_args, c10::Device device,
                  const Stack& real_results) const override {
    return with_gil([&] {
      return from_python(helper("cct._fakes", "call")(name_in(schema), to_python(meta_args),
                                                      device.str(), to_python(real_results)),
                         schema.returns());
    });
  }

  std::optional<RawStack> trace(const c10::FunctionSchema& schema, const Stack& args,
                                Tracing tracing) const override {
    return with_gil([&]() -> std::optional<RawStack> {
      const py::object pin = helper("cct._fakes", "trace")(
          name_in(schema), to_python(args), tracing.is_symbolic, tracing.has_backward);
      if (pin.is_none()) return std::nullopt;
      return interleave({}, runs_from(pin));
    });
  }

  std::vector<std::string> keys_holding(const std::vector<at::Tensor>& tensors) const override {
    return with_gil([&] {
      return helper("cct._state", "keys_holding")(tensors).cast<std::vector<std::string>>();
    });
  }

  std::vector<at::Tensor> live_leaves() const override {
    return with_gil(
        [] { return helper("cct._state", "live_leaves")().cast<std::vector<at::Tensor>>(); });
  }

  std::vector<Frame> definition_at_fault(const std::string& subject,
                                         const Finding& finding) const override {
    return with_gil([&] {
      const py::object frame = helper("cct._registrations", "culprit_of")(
          subject, finding.rule, finding.phase, finding.node);
      return frame.is_none() ? std::vector<Frame>() : std::vector{frame_from(frame)};
    });
  }

  bool is_running_pytorchs_line() const override {
    return with_gil([] { return helper("cct._frames", "is_called_by_pytorch")().cast<bool>(); });
  }

  void with_layers_as_calls(bool is_whole, const std::function<void()>& body) const override {
    run_then_close(
        with_gil([&] { return hold(helper("cct._layers", "as_operator_calls")(is_whole)); }), body);
  }

  void with_saved_tensor_hooks(const Pack& pack, c10::function_ref<void()> body) const override {
    const Held hooks = with_gil([&] {
      return hold(helper("torch.autograd.graph", "saved_tensors_hooks")(
          py::cpp_function(
              [pack](const at::Tensor& tensor) { return py::cpp_function(pack(tensor)); }),
          py::cpp_function([](const py::function& unpack) { return unpack(); })));
    });
    run_within(hooks, body);
  }

  std::optional<RawStack> find_default_device(
      c10::function_ref<std::vector<at::Tensor>()> forward) const override {
    const Held strays = with_gil([] { return hold(helper("cct._default_device", "Strays")()); });
    std::vector<at::Tensor> results;
    run_within(strays, [&] { results = forward(); });
    return with_gil([&]() -> std::optional<RawStack> {
      const py::object culprit = strays->attr("culprit")(results);
      if (culprit.is_none()) return std::nullopt;
      return interleave({}, runs_from(culprit));
    });
  }

  void collect_garbage() const override {
    with_gil([] { helper("gc", "collect")(); });
  }

  bool is_cuda_capturing() const override {
    return with_gil(
        [] { return helper("torch.cuda", "is_current_stream_capturing")().cast<bool>(); });
  }

  void give_subclass_type(const at::Tensor& tensor) const override {
    with_gil([&] {
      static const py::handle subclass = helper("cct._torch", "CompositeCompliantTensor").release();
      // The tensor keeps its Python object alive, and so the type.
      py::setattr(py::cast(tensor), "__class__", subclass);
    });
  }

 private:
  static std::vector<std::string> ask_about(const char* module, const char* question,
                                            const std::string& op) {
    return with_gil([&] { return helper(module, question)(op).cast<std::vector<std::string>>(); });
  }
};

}  // namespace

void attach_interpreter() {
  static const Interpreter interpreter;
  set_python(interpreter);
}

}  // namespace cct
