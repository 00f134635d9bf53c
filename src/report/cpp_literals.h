#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <cct/subject.h>

#include <string>
#include <string_view>

// C++ expressions for generated sources. They need <ATen/ATen.h>, <cct/cct.h> and <limits>.
namespace cct {

// A quoted literal, safe for any bytes.
std::string cpp_string(std::string_view text);

// `text` on one line, safe to put after "// ".
std::string cpp_comment(std::string_view text);

// `text` in letters, digits and single underscores, starting with a letter, and not a keyword.
std::string cpp_identifier(std::string_view text);

// The shortest literal that reads back as the same number, and never as an integer.
std::string cpp_double(double value);
std::string cpp_int(int64_t value);
std::string cpp_ints(at::IntArrayRef values);  // "{2, 3}"
std::string cpp_scalar(const c10::Scalar& value);
std::string cpp_dtype(c10::ScalarType dtype);  // "at::kFloat"

// A tensor with the same dtype, values, sizes, strides, offset, conjugate and negative bits, and
// `requires_grad`. Refuses a layout that it cannot spell.
absl::StatusOr<std::string> cpp_tensor(const at::Tensor& tensor);

// All of a strided tensor's storage as a flat tensor of its dtype, and the tensor as a view of such
// an expression. Tensors that share storage need the two apart.
std::string cpp_storage(const at::Tensor& tensor);
std::string cpp_view(std::string_view storage, const at::Tensor& tensor);

using TensorSpeller = absl::FunctionRef<absl::StatusOr<std::string>(const at::Tensor&)>;

// An argument for `cct::check` or `cct::make_sample`: "cct::Ints{2, 3}", "cct::none" and so on.
absl::StatusOr<std::string> cpp_value(const c10::IValue& value,
                                      TensorSpeller spell_tensor = cpp_tensor);

}  // namespace cct
