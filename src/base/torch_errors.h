#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// All that cct concludes from the text of PyTorch's errors, which any release may reword. The tests
// have PyTorch raise each kind: tests/base/torch_errors_test.cpp and tests/python/test_torch.py.
namespace cct {

enum class TorchError : uint8_t {
  NoKernel,
  NoKernelForDtype,
  MixedDtypes,
  InternalAssert,
  DivisionByZero,
  ReturnsAlias,       // From a custom_op, whose kernel has run by then.
  NumberIsNoTensor,   // From Python's call of an operator.
  UnresolvedLazyBit,  // The fallback for conjugate and negative views cannot serve this schema.

  WritesLeaf,
  OverwroteSavedTensor,
  WriteBreaksBackward,  // That, or a write to a view that autograd cannot follow.
  NoSuchDerivative,
  NoBackwardMethod,  // Of an autograd Function in Python.
  RefusesTangent,    // From the fallback that declares that an operator has no derivative.
  RefusesHooks,      // For saved tensors, as torch.func does.
  NothingRequiresGrad,
  InferenceTensor,     // It is saved or written outside of inference mode.
  NoVersionCounter,    // An inference tensor is asked for one.
  SetsVersionCounter,  // A view of another tensor has been made as an inference tensor.
  SingularMatrix,
  IllDefinedDerivative,

  MetaHasNoValues,
  WrongDeviceType,
  FakeHasNoValues,
  NoFakeKernel,

  GapOfTransform,  // A transform cannot do this, whatever the subject does.
  BeyondVmap,
  BeyondFunctionalization,

  UntracedOutput,
  TracedConstantRequiresGrad,
};

inline constexpr size_t kTorchErrorCount =
    static_cast<size_t>(TorchError::TracedConstantRequiresGrad) + 1;

// The message may have cct's own words around PyTorch's.
bool says(std::string_view message, TorchError kind);

// The names of all the kinds that it says, as "NoKernel".
std::vector<std::string> kinds_of_error(std::string_view message);

// Whether it says `NoKernel` of this operator.
bool says_no_kernel_of(std::string_view message, std::string_view op);

// For an operator's own refusal, which may be in any words.
bool mentions_derivatives(std::string_view message);

// The operator that the tracer says it has no form of.
std::optional<std::string> operator_unknown_to_tracer(std::string_view message);

// Whether the backtrace of a c10::Error starts in one of LibTorch's own source files.
bool is_raised_by_libtorch(std::string_view backtrace);

std::string_view without_backtrace(std::string_view what);

// TorchScript's interpreter wraps an exception in a traceback, and the cause comes last.
std::string_view without_script_traceback(std::string_view what);

}  // namespace cct
