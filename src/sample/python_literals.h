#pragma once

#include <cct/subject.h>

#include <functional>
#include <string>
#include <string_view>

// Python expressions for generated scripts. They need `torch`, and `inf` and `nan` from `math`.
// What has none is refused.
namespace cct {

// A quoted literal, safe for any bytes.
std::string python_string(std::string_view text);

// All of a strided tensor's storage as a flat tensor of its dtype.
std::string python_storage(const at::Tensor& tensor);

// The tensor as a view of such an expression, with its bits and `requires_grad`.
std::string python_view(std::string storage, const at::Tensor& tensor);

using SpellTensor = std::function<std::string(const at::Tensor&)>;

// An argument of an operator, whose type says what an integer stands for.
std::string python_value(const c10::IValue& value, const c10::TypePtr& type,
                         const SpellTensor& spell_tensor);

// A call of the operator through `torch.ops`, without the arguments that have their defaults.
std::string python_call(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> args,
                        const SpellTensor& spell_tensor);

}  // namespace cct
