#include "wrapper/kernel.h"

#include <mutex>

#include "intercept/arguments.h"
#include "intercept/router.h"
#include "wrapper/call_rules.h"
#include "wrapper/referee.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

// Autograd has seen the call on the wrappers already, and must not see it again.
constexpr c10::DispatchKeySet kDoneWith =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::DispatchKeySet(kRouterKey);

// Applies `function` to a tensor, or to each tensor of a list. The list may be the caller's own, so
// it is replaced and not edited.
template <class Function>
void transform(c10::IValue& value, const Function& function) {
  if (value.isTensor()) {
    value = function(std::move(value).toTensor());
  } else if (value.isList() && !value.toListRef().empty() && !value.toListRef()[0].isScalar()) {
    c10::impl::GenericList list(value.toList().elementType());
    list.reserve(value.toListRef().size());
    for (c10::IValue element : value.toListRef()) {
      transform(element, function);
      list.push_back(std::move(element));
    }
    value = list;
  }
}

// See `Referee::add_constant`.
bool is_on_constants(const OperatorFacts& facts, std::span<const c10::IValue> arguments) {
  Referee* referee = Referee::current();
  const auto is_constant = [&](const at::Tensor& tensor) { return referee->is_constant(tensor); };
  return referee != nullptr &&
         (facts.name == "aten::lift_fresh" || any_tensor(arguments, is_constant));
}

class WrapperKernel final : public c10::OperatorKernel {
 public:
  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, Stack* stack) {
    std::call_once(once_, [&] { facts_ = std::make_unique<OperatorFacts>(op); });
    const OperatorFacts& facts = *facts_;
    const std::span<c10::IValue> arguments = std::span(*stack).last(facts.argument_count);

    bool has_tensor = false;
    bool has_wrapper = false;
    for (const c10::IValue& argument : arguments) {
      for_each_tensor(argument, [&](const at::Tensor& tensor) {
        has_tensor = true;
        has_wrapper = has_wrapper || has_wrapper_key(tensor);
        inspect(tensor, facts.name);
      });
    }
    if (has_wrapper) {
      judge_call(facts, arguments);
      call_on_elements(op, arguments, *stack);
      return;
    }
    const bool makes_constants = has_tensor && is_under_mode() && is_on_constants(facts, arguments);
    call_plain(op, *stack);
    if (makes_constants) {
      for (const c10::IValue& result : results_of(op, *stack)) {
        for_each_tensor(result,
                        [&](const at::Tensor& made) { Referee::current()->add_constant(made); });
      }
    }
    // torch.tensor(2.0) hides its own memory from every mode, and hands the tensor over once
    // filled.
    const bool is_hidden = c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::Python);
    if (has_tensor || !is_under_mode() || is_hidden) return;
    for (c10::IValue& result : results_of(op, *stack)) {
      // An efficient zero tensor cannot be written, and stays plain beside any subclass.
      transform(result, [](at::Tensor made) {
        return made.defined() && made._is_zerotensor() ? made : wrap(std::move(made));
      });
    }
  }

 private:
  void call_plain(const c10::OperatorHandle& op, Stack& stack) const {
    const c10::impl::ExcludeDispatchKeyGuard guard(kDoneWith);
    Referee* referee = Referee::current();
    ResultCache* cache = facts_->is_reusable && referee != nullptr ? referee->cache() : nullptr;
    if (cache == nullptr) {
      op.callBoxed(stack);
    } else {
      cache->call(op, stack, [&] { op.callBoxed(stack); });
    }
  }

  void call_on_elements(const c10::OperatorHandle& op, std::span<c10::IValue> arguments,
                        Stack& stack) const {
    const OperatorFacts& facts = *facts_;
    const c10::SmallVector<c10::IValue, 8> originals(arguments.begin(), arguments.end());
    for (c10::IValue& argument : arguments) {
      transform(argument, [](const at::Tensor& tensor) { return unwrap(tensor); });
    }
    call_plain(op, stack);

    for (const OperatorFacts::Write& write : facts.writes) {
      for_each_tensor(originals[write.argument], [&](const at::Tensor& written) {
        CompositeCompliantTensor* wrapper = as_wrapper(written);
        if (wrapper == nullptr) return;
        judge_written(facts, written);
        if (facts.is_inplace_view || facts.sets_storage || wrapper->drift()) {
          wrapper->follow_element();
        }
      });
    }

    const std::span<c10::IValue> results = results_of(op, stack);
    for (size_t i = 0; i < results.size(); ++i) {
      const std::optional<OperatorFacts::Alias>& alias = facts.result_aliases[i];
      if (alias && alias->is_written) {
        results[i] = originals[alias->argument];
      } else if (!alias || any_tensor({&originals[alias->argument], 1}, has_wrapper_key)) {
        transform(results[i], wrap);  // But a view of a plain tensor is plain.
      }
    }
  }

  std::once_flag once_;
  std::unique_ptr<OperatorFacts> facts_;  // Most operators are never called.
};

}  // namespace

c10::KernelFunction make_wrapper_kernel() {
  return c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<WrapperKernel>());
}

}  // namespace cct
