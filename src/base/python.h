#pragma once

#include <c10/util/FunctionRef.h>
#include <cct/subject.h>
#include <sys/types.h>

#include <optional>
#include <stdexcept>

#include "base/stack_trace.h"

// Note [In a Python process]
// Python's kernels sit in the dispatcher, so a check reaches them as it does any other, and runs
// with the GIL released. What little it must ask of the interpreter goes through `Python`, which
// src/python implements. The library itself links to nothing of Python's.

namespace cct {

// Takes a tensor that autograd saves, and returns the way to get it back.
using Unpack = std::function<at::Tensor()>;
using Pack = std::function<Unpack(const at::Tensor&)>;

class Python {
 public:
  virtual ~Python() = default;

  // An address in each binary whose frames only carry calls to and from Python.
  virtual std::vector<const void*> binaries() const = 0;

  // Those of this thread, as far as its call of cct.
  virtual PythonFrames frames() const = 0;

  // Within a `catch`: if the exception is Python's, clears it and throws a `PythonError`.
  virtual void translate_exception() const = 0;

  virtual pid_t fork() const = 0;

  // Whether the program has started any beside this one. No fork takes them along.
  virtual bool has_other_threads() const = 0;

  // Returns the operators that are the module's own, and one for each of its autograd Functions.
  // Throws, with the cause.
  virtual std::vector<std::string> import(const std::string& module) const = 0;
  // Whether the operator only gives a Function a schema, for the search.
  virtual bool stands_for_function(const std::string& op) const = 0;
  // That Function as a subject, and its arguments for this call of the operator.
  virtual std::pair<SubjectPtr, Stack> function_behind(const std::string& op,
                                                       const Stack& args) const = 0;
  virtual bool has_imported(const std::string& module) const = 0;

  // The dispatch keys on which Python has registered a kernel of the operator.
  virtual std::vector<std::string> keys_of(const std::string& op) const = 0;

  // The statements that give a script the operator. None if Python had no part in defining it.
  virtual std::vector<std::string> imports_of(const std::string& op) const = 0;

  // The same for two calls that take the operator's fake kernel down one path, as far as its code
  // shows. If that asks for no stride, for instance, no stride is in it.
  virtual std::string path_of_fake(const c10::FunctionSchema& schema, const Stack& args) const = 0;

  // Calls an operator under FakeTensorMode, where `meta_args` pass for tensors on `device`, and
  // returns Meta tensors. A size that depends on values is taken from `real_results`.
  virtual Stack call_fake(const c10::FunctionSchema& schema, const Stack& meta_args,
                          c10::Device device, const Stack& real_results) const = 0;

  struct Tracing {
    bool is_symbolic = false;
    bool has_backward = false;
  };

  // The same on fakes of `args`. Returns where the user's code first pins a symbolic size.
  virtual std::optional<RawStack> trace(const c10::FunctionSchema& schema, const Stack& args,
                                        Tracing tracing) const = 0;

  // For each tensor, a key under which some dict or object has it. Empty if there is none.
  virtual std::vector<std::string> keys_holding(const std::vector<at::Tensor>& tensors) const = 0;

  // Every leaf that requires grad and that Python holds. It is slow.
  virtual std::vector<at::Tensor> live_leaves() const = 0;

  // For a finding with no stack: the first line of the function that it is about, if Python has
  // that.
  virtual std::vector<Frame> definition_at_fault(const std::string& subject,
                                                 const Finding& finding) const = 0;

  // Whether this thread's call was made by PyTorch's own Python, as by torch.nn.functional.
  virtual bool is_running_pytorchs_line() const = 0;

  // Runs `body`, in which each call of a torch.nn layer is a call of `kLayerOperator`. One with
  // many tensors is taken part by part, unless `is_whole`.
  virtual void with_layers_as_calls(bool is_whole, const std::function<void()>& body) const = 0;

  virtual void with_saved_tensor_hooks(const Pack& pack, c10::function_ref<void()> body) const = 0;

  // Where `forward` makes a tensor on the default device that it returns or mixes with others.
  virtual std::optional<RawStack> find_default_device(
      c10::function_ref<std::vector<at::Tensor>()> forward) const = 0;

  virtual void collect_garbage() const = 0;

  virtual bool is_cuda_capturing() const = 0;

  // For a tensor that Python has not seen yet.
  virtual void give_subclass_type(const at::Tensor& tensor) const = 0;
};

// It passes for one of PyTorch's own. Its first argument starts with the layer's class and a space.
inline constexpr std::string_view kLayerOperator = "aten::_cct_layer";

// Null in a process that has no Python.
const Python* python();
void set_python(const Python& interpreter);

// "cct" or "python -m cct": what starts this program from a shell.
std::string program_command();
inline constexpr std::string_view kPythonProgram = "python -m cct";

// Whether the module's registrations are missing from this process.
inline bool lacks_module(const std::string& module) {
  return !module.empty() && (python() == nullptr || !python()->has_imported(module));
}

// "python -m cct check --import MODULE".
std::string command_to_import(const std::string& module);

// Whether Python has registered a kernel of the operator on a key that one of the globs matches.
bool has_python_kernel(const std::string& op, std::string_view keys = "*");

struct PythonError : std::runtime_error {
  PythonError(const std::string& message, RawStack its_stack, bool declared)
      : std::runtime_error(message), stack(std::move(its_stack)), is_declared(declared) {}

  RawStack stack;
  // Whether PyTorch's own Python code raised it, or a function that does nothing else.
  bool is_declared;
  // Set if it is a tensor subclass's way to say that it lacks support: the operator, if that is
  // known.
  std::optional<std::string> refuses;
};

// Runs code that may call Python. An exception left set there would fail the next call too.
template <class Body>
auto through_python(const Body& body) {
  try {
    return body();
  } catch (...) {
    if (python() != nullptr) python()->translate_exception();
    throw;
  }
}

}  // namespace cct
