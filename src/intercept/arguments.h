#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/subject.h>

#include <span>

namespace cct {

// A boxed call's arguments, before it is made.
inline std::span<c10::IValue> arguments_of(const c10::OperatorHandle& op, Stack& stack) {
  return std::span(stack).last(op.schema().arguments().size());
}

// Its results, afterwards.
inline std::span<c10::IValue> results_of(const c10::OperatorHandle& op, Stack& stack) {
  return std::span(stack).last(op.schema().returns().size());
}

// Calls `visit` on the value if it is a defined tensor, or on each such element if it is a list.
template <class Visitor>
void for_each_tensor(const c10::IValue& value, const Visitor& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& element : value.toListRef()) {
      if (element.isInt()) break;
      for_each_tensor(element, visit);
    }
  }
}

template <class Predicate>
bool any_tensor(std::span<const c10::IValue> values, const Predicate& predicate) {
  bool found = false;
  for (const c10::IValue& value : values) {
    for_each_tensor(value, [&](const at::Tensor& tensor) { found = found || predicate(tensor); });
  }
  return found;
}

}  // namespace cct
