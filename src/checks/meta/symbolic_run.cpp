#include "checks/meta/symbolic_run.h"

#include <absl/cleanup/cleanup.h>

#include "base/graph.h"
#include "checks/meta/fake_call.h"
#include "intercept/arguments.h"
#include "subject/operators.h"
#include "wrapper/storage.h"

namespace cct {
namespace {

// It keeps plain sizes too, so that it can go on after a pin, which a real one cannot without
// Python.
class SymbolicTensor final : public c10::TensorImpl {
 public:
  SymbolicTensor(const at::Tensor& like, OnPin on_pin)
      : TensorImpl(c10::Storage(like.storage()), like.key_set(), like.dtype()),
        on_pin_(std::move(on_pin)) {
    set_sizes_and_strides(like.sizes(), like.strides(), like.storage_offset());
    show_symbols();
  }

  void hide_symbols() { set_custom_sizes_strides(SizesStridesPolicy::Default); }

  void show_symbols() {
    hide_symbols();
    sym_sizes_ = symbols(sizes());
    sym_strides_ = symbols(strides());
    set_custom_sizes_strides(SizesStridesPolicy::CustomSizes);
  }

 private:
  std::vector<c10::SymInt> symbols(c10::IntArrayRef numbers) const {
    std::vector<c10::SymInt> all;
    for (const int64_t number : numbers) all.push_back(symbol(number, on_pin_));
    return all;
  }

  template <class Value>
  Value pinned(Value value) const {
    if (numel_ > 1) (*on_pin_)();
    return value;
  }

  c10::IntArrayRef sizes_custom() const override {
    return pinned(sizes_and_strides_.sizes_arrayref());
  }
  c10::IntArrayRef strides_custom() const override {
    return pinned(sizes_and_strides_.strides_arrayref());
  }
  int64_t numel_custom() const override { return pinned(numel_); }
  c10::SymIntArrayRef sym_sizes_custom() const override { return sym_sizes_; }
  c10::SymIntArrayRef sym_strides_custom() const override { return sym_strides_; }
  c10::SymInt sym_numel_custom() const override { return symbol(numel_, on_pin_); }

  OnPin on_pin_;
  std::vector<c10::SymInt> sym_sizes_;
  std::vector<c10::SymInt> sym_strides_;
};

SymbolicTensor* as_symbolic(const at::Tensor& tensor) {
  return dynamic_cast<SymbolicTensor*>(tensor.unsafeGetTensorImpl());
}

// The argument with a symbol wherever its type is SymInt.
c10::IValue with_symbols(const c10::IValue& value, const c10::TypePtr& type, const OnPin& on_pin) {
  if (type->kind() == c10::TypeKind::SymIntType && value.isInt())
    return symbol(value.toInt(), on_pin);
  if (type->kind() == c10::TypeKind::OptionalType) {
    return with_symbols(value, type->containedType(0), on_pin);
  }
  if (!value.isIntList() || *type != *c10::ListType::ofSymInts()) return value;
  std::vector<c10::SymInt> symbols;
  for (const int64_t number : value.toIntVector()) symbols.push_back(symbol(number, on_pin));
  return c10::SymIntArrayRef(symbols);
}

}  // namespace

SymbolicRun::SymbolicRun()
    : on_pin_(std::make_shared<const std::function<void()>>([pin = pin_] {
        if (*pin) return;
        RawStack stack = capture_stack();
        // Autograd's engine and LibTorch's own formulas are not the user's to mend. An overlap
        // query would know a real symbolic tensor, and not ask for its sizes.
        if (std::ranges::any_of(stack, is_in_users_code) && !is_in_overlap_query()) {
          *pin = {.node = current_node_name(), .stack = std::move(stack)};
        }
      })) {}

at::Tensor SymbolicRun::symbolic(const at::Tensor& tensor) const {
  const bool can_be = is_dense(tensor) && tensor.is_meta() && !tensor.requires_grad() &&
                      !tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
  if (!can_be || as_symbolic(tensor) != nullptr) return tensor;
  return at::detail::make_tensor<SymbolicTensor>(tensor, on_pin_);
}

void SymbolicRun::on_call(const c10::OperatorHandle& op, Stack& stack,
                          c10::function_ref<void()> proceed) {
  // Python does not know our symbols, and its kernels are given its own elsewhere.
  if (!is_users(op.operator_name().name) || meta::is_faked_in_python(name_of(op))) {
    return call_aten(op, stack, proceed);
  }
  if (std::exchange(is_first_call_, false)) {
    const std::span<c10::IValue> arguments = arguments_of(op, stack);
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = with_symbols(arguments[i], op.schema().arguments()[i].real_type(), on_pin_);
    }
  }
  proceed();
}

void SymbolicRun::call_aten(const c10::OperatorHandle& op, Stack& stack,
                            c10::function_ref<void()> proceed) const {
  // These ask a tensor about itself, and a real symbolic one answers them itself.
  if (op.operator_name().name.starts_with("aten::sym_")) return proceed();
  Tensors hidden;
  for (c10::IValue& argument : arguments_of(op, stack)) {
    argument = without_symbols(argument);
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      if (as_symbolic(tensor) != nullptr) as_symbolic(hidden.emplace_back(tensor))->hide_symbols();
    });
  }
  const absl::Cleanup restore = [&] {
    for (const at::Tensor& tensor : hidden) as_symbolic(tensor)->show_symbols();
  };
  const Unobserved inside;
  proceed();
  for (c10::IValue& result : results_of(op, stack)) {
    if (result.isTensor() && result.toTensor().use_count() == 1)
      result = symbolic(result.toTensor());
  }
}

}  // namespace cct
