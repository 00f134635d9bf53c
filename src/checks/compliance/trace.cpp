#include "checks/compliance/trace.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <ostream>

#include "base/dtypes.h"
#include "intercept/arguments.h"
#include "intercept/registration.h"
#include "subject/operators.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

class Tracer final : public CallWatcher {
 public:
  explicit Tracer(std::ostream& out) : out_(out) {}

  void begin_step(const Step& step, const Tensors& tensors) override {
    CallWatcher::begin_step(step, tensors);
    out_ << "  " << step.phase << '\n';
  }

 private:
  // Before the call and flushed, so that the last line names a call that crashes.
  void before(const c10::OperatorHandle& op, std::span<const c10::IValue> arguments) override {
    out_ << std::string(4 + 2 * depth(), ' ') << name_of(op) << '(' << list_text(arguments) << ")\n"
         << std::flush;
  }

  void after(const c10::OperatorHandle& /*op*/, std::span<const c10::IValue> /*results*/) override {
  }

  std::string list_text(std::span<const c10::IValue> values) const {
    return absl::StrJoin(values, ", ", [this](std::string* out, const c10::IValue& value) {
      out->append(text(value));
    });
  }

  std::string text(const c10::IValue& value) const {
    if (value.isList()) return absl::StrCat("[", list_text(value.toListRef()), "]");
    if (!value.isTensor()) return c10::str(value);
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return "None";
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return c10::str(tensor.item());
    const std::string* slot = slot_of(tensor);
    return absl::StrCat(
        slot == nullptr ? "" : *slot + ": ", has_wrapper_key(tensor) ? "wrapped " : "plain ",
        dtype_name(tensor.scalar_type()), tensor.is_nested() ? "" : c10::str(tensor.sizes()));
  }

  std::ostream& out_;
};

}  // namespace

void CallWatcher::begin_step(const Step& step, const Tensors& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    slots_.insert_or_assign(
        tensors[i].unsafeGetTensorImpl(),
        std::pair(WeakTensor(tensors[i].getIntrusivePtr()), step.slots[i].name));
  }
}

void CallWatcher::on_call(const c10::OperatorHandle& op, Stack& stack,
                          c10::function_ref<void()> proceed) {
  // A backend's kernel runs below autograd, and a factory has no tensor to have autograd by.
  const std::span<const c10::IValue> arguments = arguments_of(op, stack);
  const bool in_kernel = in_factory_ || c10::impl::tls_is_dispatch_key_excluded(
                                            c10::DispatchKey::AutogradFunctionality);
  if (in_kernel && !any_tensor(arguments, has_wrapper_key)) {
    proceed();
    const Unobserved hidden;
    after_unwatched(op, results_of(op, stack));
    return;
  }
  {
    const Unobserved hidden;
    before(op, arguments);
  }
  {
    const bool is_factory =
        !decomposes(op) && !any_tensor(arguments, [](const at::Tensor&) { return true; });
    const absl::Cleanup leave = [this, outer = std::exchange(in_factory_, is_factory)] {
      --depth_;
      in_factory_ = outer;
    };
    ++depth_;
    proceed();
  }
  const Unobserved hidden;
  after(op, results_of(op, stack));
}

const std::string* CallWatcher::slot_of(const at::Tensor& tensor) const {
  auto found = slots_.find(tensor.unsafeGetTensorImpl());
  if (found == slots_.end() && tensor.is_view()) {
    found = slots_.find(tensor._base().unsafeGetTensorImpl());
  }
  return found == slots_.end() ? nullptr : &found->second.second;
}

std::unique_ptr<StepObserver> make_tracer(std::ostream& out) {
  return std::make_unique<Tracer>(out);
}

}  // namespace cct
