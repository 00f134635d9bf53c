// Linked into another area's tests, this has each of their `cct::check` calls run on the toy
// backend. The tests then hold it to the verdicts that they ask of the CPU.
#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/check.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <list>

#include "subject/operators.h"

namespace {

void use_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

}  // namespace

// LibTorch 2.8 leaves this to the backend.
TORCH_LIBRARY_IMPL(_, AutogradPrivateUse1, library) {
  if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(
          c10::DispatchKey::AutogradPrivateUse1)) {
    library.fallback(torch::autograd::basicAutogradNotImplementedFallback());
  }
}

// The linker's --wrap gives these their names.
cct::Result real_check(const cct::Subject& subject, const cct::Sample& sample,
                       const cct::Options& options) asm("__real_" CCT_CHECK_SYMBOL);
// NOLINTNEXTLINE(misc-use-internal-linkage)
cct::Result check_on_toy(const cct::Subject& subject, const cct::Sample& sample,
                         const cct::Options& options) asm("__wrap_" CCT_CHECK_SYMBOL);

cct::Result check_on_toy(const cct::Subject& subject, const cct::Sample& sample,
                         const cct::Options& options) {
  // The backend's fallback would copy the tensors, and so hide what a kernel does to their memory.
  std::list<torch::Library> kernels;
  for (const c10::OperatorHandle& op : cct::all_operators()) {
    const c10::OperatorName& name = op.operator_name();
    if (!cct::is_users(name.name) || !op.hasKernelForDispatchKey(c10::DispatchKey::CPU) ||
        op.hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1))
      continue;
    kernels
        .emplace_back(torch::Library::IMPL, std::string(name.getNamespace().value_or("")),
                      c10::DispatchKey::PrivateUse1, __FILE__, __LINE__)
        .impl(c10::toString(name).c_str(),
              torch::CppFunction::makeFromBoxedFunction<use_cpu_kernel>());
  }
  cct::Options there = options;
  there.settings["device"] = "toy";
  return real_check(subject, sample, there);
}
