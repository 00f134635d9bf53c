// Linked into another area's tests, this has each of their `cct::check` calls run on the toy
// backend. The tests then hold it to the verdicts that they ask of the CPU.
#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/check.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <list>

#include "subject/forwarding.h"
#include "subject/operators.h"
#include "toy_device.h"

namespace {

void use_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  toy::launch([&] { op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack); });
}

// The planted code stands for a device's kernels, so it may touch the memory that cct may not.
class Launched final : public cct::AlteredSubject {
 public:
  using AlteredSubject::AlteredSubject;

  std::unique_ptr<cct::Instance> instantiate(c10::Device device,
                                             c10::ScalarType dtype) const override {
    return std::make_unique<Kernel>(inner_->instantiate(device, dtype));
  }

 private:
  struct Kernel final : cct::ForwardingInstance {
    using ForwardingInstance::ForwardingInstance;

    cct::Stack call(cct::Stack args, c10::ArrayRef<at::Tensor> state) override {
      toy::launch([&] { args = inner_->call(std::move(args), state); });
      return args;
    }

    void resume(c10::ArrayRef<at::Tensor> state, const std::function<void()>& backward) override {
      toy::launch([&] { inner_->resume(state, backward); });
    }
  };
};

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
  return real_check(Launched(cct::borrowed(subject)), sample, there);
}
