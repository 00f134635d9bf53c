#include "python/interpreter.h"

#include <absl/cleanup/cleanup.h>
#include <torch/csrc/Exceptions.h>
#include <unistd.h>

#include <cerrno>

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
      helper("cct._process", "flush_output")();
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

  void import(const std::string& module) const override {
    with_gil([&] { helper("cct._registrations", "import_module")(module); });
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

  void amend(const std::string& subject, Finding& finding) const override {
    with_gil([&] {
      if (finding.frames.empty()) {
        const py::object frame = helper("cct._registrations", "culprit_of")(
            subject, finding.rule, finding.phase, finding.node);
        if (!frame.is_none()) finding.frames = {frame_from(frame)};
      }
      const auto located = std::ranges::find_if(finding.frames, &Frame::line);
      if (located == finding.frames.end() ||
          !helper("cct._frames", "is_python")(located->file).cast<bool>()) {
        return;
      }
      finding.fix =
          helper("cct._fixes", "in_python")(finding.rule, finding.fix).cast<std::string>();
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
