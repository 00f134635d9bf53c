#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace cct {

using Stack = std::vector<c10::IValue>;

struct NamedTensor {
  std::string name{};
  at::Tensor tensor{};
};

/// A subject that is ready to be called.
class Instance {
 public:
  virtual ~Instance() = default;

  /// Parameters and buffers. Checks never write these: they pass copies to `call`.
  virtual std::vector<NamedTensor> state() const { return {}; }

  /// Runs the subject with `state` standing in for the tensors of `state()`, in the same order.
  virtual Stack call(Stack args, c10::ArrayRef<at::Tensor> state) = 0;

  /// Runs the backward of a call with its `state` standing in again, for a backward that reads the
  /// state itself, as checkpointing does.
  virtual void resume(c10::ArrayRef<at::Tensor> /*state*/, const std::function<void()>& backward) {
    backward();
  }

  /// Runs `calls`, each of which finds what those before it have cached in the instance. For one
  /// that otherwise forgets that after each call.
  virtual void in_succession(const std::function<void()>& calls) { calls(); }
};

/// What gets checked: an operator, a callable, a module or a generated program.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual std::string name() const = 0;

  /// A dispatcher operator's schema, and null for every other subject.
  virtual const c10::FunctionSchema* schema() const { return nullptr; }

  /// What findings call an argument: by default its name in the schema, or "arg0", "arg1"...
  virtual std::string argument_name(size_t index) const;

  /// False only if it is known to draw no random number, from any generator. That spares a check
  /// the repeats which tell a difference from noise.
  virtual bool may_be_random() const { return true; }

  /// What no check sees of it, as far as its calls have shown: a clause for each such part.
  virtual std::vector<std::string> unseen() const { return {}; }

  /// A fresh instance whose floating-point state, if it has any, is of this device and dtype.
  virtual std::unique_ptr<Instance> instantiate(c10::Device device,
                                                c10::ScalarType dtype) const = 0;
};

using SubjectPtr = std::shared_ptr<const Subject>;

/// The operator "namespace::name" or "namespace::name.overload". The spellings "aten.add.Tensor"
/// and "torch.ops.aten.add.Tensor" work too. Throws, with the nearest match, if there is none.
SubjectPtr operator_subject(std::string_view name);

/// A subject that calls `function` on the whole stack.
SubjectPtr boxed_subject(std::string name, std::function<Stack(Stack)> function,
                         std::vector<std::string> argument_names = {});

namespace detail {

template <class T>
auto unbox(const c10::IValue& value) {
  if constexpr (std::is_same_v<T, at::TensorList>) {
    return value.toTensorVector();
  } else if constexpr (std::is_same_v<T, at::IntArrayRef>) {
    return value.toIntVector();
  } else if constexpr (std::is_floating_point_v<T>) {
    return value.toScalar().to<T>();
  } else {
    return value.to<T>();
  }
}

template <class Return, class... Args>
std::function<Stack(Stack)> box(std::function<Return(Args...)> function) {
  return [function = std::move(function)](const Stack& stack) {
    TORCH_CHECK(stack.size() == sizeof...(Args), "the callable takes ", sizeof...(Args),
                " arguments, and the sample has ", stack.size());
    return [&]<size_t... I>(std::index_sequence<I...>) {
      [[maybe_unused]] std::tuple<decltype(unbox<std::decay_t<Args>>(stack[I]))...> args{
          unbox<std::decay_t<Args>>(stack[I])...};
      if constexpr (std::is_void_v<Return>) {
        function(std::get<I>(args)...);
        return Stack{};
      } else {
        return Stack{c10::IValue(function(std::get<I>(args)...))};
      }
    }(std::index_sequence_for<Args...>{});
  };
}

}  // namespace detail

/// A subject that calls a function or a lambda whose parameters have concrete types.
template <class Function>
SubjectPtr function_subject(std::string name, Function function,
                            std::vector<std::string> argument_names = {}) {
  return boxed_subject(std::move(name), detail::box(std::function(std::move(function))),
                       std::move(argument_names));
}

}  // namespace cct
