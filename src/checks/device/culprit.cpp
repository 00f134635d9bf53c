#include "checks/device/culprit.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/dtypes.h"
#include "base/python.h"
#include "base/stack_trace.h"
#include "base/text.h"
#include "exec/device.h"
#include "intercept/observer.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct {
namespace {

Stack last_values(const Stack& stack, size_t count) {
  return {stack.end() - static_cast<ptrdiff_t>(count), stack.end()};
}

// Whether two right runs may give different values.
bool is_arbitrary(const c10::OperatorHandle& op) {
  const std::string& name = op.schema().name();
  return op.hasTag(at::Tag::nondeterministic_seeded) || name.find("empty") != std::string::npos ||
         name.find("resize") != std::string::npos || name == "aten::set_" ||
         name.find("as_strided") != std::string::npos || name == "aten::_reshape_alias";
}

// Whether the calls that the operator makes are the device's too. A backend's own kernel may make
// them on tensors that only it can read.
bool is_composite_on(c10::Device device, const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  if (op.hasKernelForDispatchKey(c10::computeDispatchKey(at::kFloat, at::kStrided, device))) {
    return false;
  }
  return op.hasKernelForDispatchKey(Key::CompositeImplicitAutograd) ||
         (!device.is_lazy() &&
          (op.hasKernelForDispatchKey(Key::CompositeExplicitAutograd) ||
           op.hasKernelForDispatchKey(Key::CompositeExplicitAutogradNonFunctional)));
}

// The tensors that a call leaves behind: its results, and its arguments.
NamedTensors effects(const c10::OperatorHandle& op, const Stack& args, const Stack& results) {
  NamedTensors tensors = flatten_outputs(results);
  for (size_t i = 0; i < args.size(); ++i) {
    for (const auto& [path, tensor] : flatten_outputs({args[i]})) {
      const std::string name =
          op.schema().arguments()[i].name() + path.substr(std::strlen("output"));
      tensors.push_back({.name = "after(" + name + ")", .tensor = tensor});
    }
  }
  return tensors;
}

std::string describe_call(const c10::OperatorHandle& op, const Stack& args) {
  std::vector<std::string> inputs;
  for (const auto& [name, tensor] : flatten_outputs(args)) {
    if (!tensor.defined()) continue;
    inputs.push_back(absl::StrCat(dtype_name(tensor.scalar_type()), "[",
                                  absl::StrJoin(tensor.sizes(), ", "), "]"));
  }
  return absl::StrCat(name_of(op), "(", absl::StrJoin(inputs, ", "), ")");
}

class CpuShadow : public Observer {
 public:
  CpuShadow(c10::Device device, Comparison comparison, std::string failure)
      : device_(device), comparison_(std::move(comparison)), failure_(std::move(failure)) {}

  void watch(size_t step, const std::function<void()>& compute) {
    step_ = step;
    const StackBase base;
    const ObserverScope scope(*this);
    compute();
  }

  const Culprits& culprits() const { return culprits_; }

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const Stack args = last_values(stack, op.schema().arguments().size());
    if (!concerns_device(args) || op.schema().name() == "aten::_to_cpu") {
      proceed();
      return;
    }
    const std::optional<NamedTensors> expected = on_cpu(op, args);
    try {
      std::optional<Unobserved> opaque;
      if (!is_composite_on(device_, op)) opaque.emplace();
      proceed();
    } catch (const std::exception& error) {
      accuse_of(error, op, args);
      throw;
    }
    try {
      compare(op, args, last_values(stack, op.schema().returns().size()), expected);
    } catch (const std::exception& error) {
      accuse_of(error, op, args);  // A backend that defers its work fails when a result is read.
      forget_failure(device_);
    }
  }

 private:
  bool concerns_device(const Stack& args) const {
    const auto is_there = [&](const NamedTensor& each) {
      return each.tensor.defined() && each.tensor.device().type() == device_.type();
    };
    const auto names_it = [&](const c10::IValue& arg) {
      return arg.isDevice() && arg.toDevice().type() == device_.type();
    };
    return std::ranges::any_of(flatten_outputs(args), is_there) ||
           std::ranges::any_of(args, names_it);
  }

  // Nothing if the CPU cannot make the call, as with an operator that only the backend has.
  std::optional<NamedTensors> on_cpu(const c10::OperatorHandle& op, const Stack& args) const try {
    if (culprits_.differs || is_arbitrary(op)) return std::nullopt;
    const Unobserved unobserved;
    const c10::NoGradGuard no_grad;
    synchronize(device_);
    // One copy of a tensor that is given twice, as when an in-place kernel calls its out= form.
    std::map<const c10::TensorImpl*, at::Tensor> copy_of;
    Stack copies = map_tensors(args, [&](const at::Tensor& tensor) {
      return copy_of.try_emplace(tensor.unsafeGetTensorImpl(), read_back(tensor)).first->second;
    });
    for (c10::IValue& arg : copies) {
      if (arg.isDevice()) arg = host();
    }
    Stack results = copies;
    through_python([&] { op.callBoxed(results); });
    return effects(op, copies, results);
  } catch (const std::exception&) {
    return std::nullopt;
  }

  void compare(const c10::OperatorHandle& op, const Stack& args, const Stack& results,
               const std::optional<NamedTensors>& expected) {
    const Unobserved unobserved;
    const c10::NoGradGuard no_grad;
    synchronize(device_);
    if (!expected) return;
    if (const auto stray = left_the_device(device_, args, flatten_outputs(results))) {
      accuse(culprits_.differs, op, args,
             absl::StrCat("returns ", stray->name, " on ", stray->tensor.device().str()));
    }
    Judge judge(comparison_);
    for (const auto& [name, tensor] : effects(op, args, results)) {
      // Backends differ freely in the workspaces that they return, or leave out.
      const at::Tensor reference = find_tensor(*expected, name);
      if (!reference.defined() || reference.numel() == 0 || !tensor.defined()) continue;
      if (const auto found = judge.difference(name, read_back(tensor), reference)) {
        accuse(culprits_.differs, op, args,
               absl::StrCat("has ", name, ", which ", found->description));
      }
    }
  }

  void accuse_of(const std::exception& error, const c10::OperatorHandle& op, const Stack& args) {
    if (message_of(error) == failure_) accuse(culprits_.throws, op, args, "throws");
  }

  void accuse(std::optional<Culprit>& first, const c10::OperatorHandle& op, const Stack& args,
              std::string_view what) const {
    if (first) return;
    first = Culprit{.op = name_of(op),
                    .step = step_,
                    .description = absl::StrCat(describe_call(op, args), " ", what),
                    .frames = resolve_stack(capture_stack())};
  }

  c10::Device device_;
  Comparison comparison_;
  std::string failure_;
  size_t step_ = 0;
  Culprits culprits_;
};

}  // namespace

Culprits find_culprits(const Subject& subject, const Sample& sample, DeviceRunOptions options,
                       const Comparison& comparison, const std::string& failure) {
  CpuShadow shadow(*options.setup.device, comparison, failure);
  options.around = std::bind_front(&CpuShadow::watch, &shadow);
  run_training_step(subject, sample, options);
  return shadow.culprits();
}

}  // namespace cct
