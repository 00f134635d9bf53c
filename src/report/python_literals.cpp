#include "report/python_literals.h"

#include <ATen/ATen.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <cmath>

#include "base/dtypes.h"
#include "base/refusal.h"
#include "report/cpp_literals.h"
#include "subject/slots.h"

namespace cct {
namespace {

std::string python_float(double value) {
  return std::isfinite(value) ? cpp_double(value) : absl::StrCat(value);
}

std::string python_number(const c10::Scalar& value) {
  if (value.isBoolean()) return value.toBool() ? "True" : "False";
  if (value.isFloatingPoint()) return python_float(value.toDouble());
  if (!value.isComplex()) return absl::StrCat(value.toLong());
  const c10::complex<double> number = value.toComplexDouble();
  return absl::StrCat("complex(", python_float(number.real()), ", ", python_float(number.imag()),
                      ")");
}

std::string python_ints(at::IntArrayRef values) { return "[" + absl::StrJoin(values, ", ") + "]"; }

}  // namespace

std::string python_string(std::string_view text) {
  return '"' + absl::Utf8SafeCEscape(as_valid_utf8(std::string(text))) + '"';
}

std::string python_storage(const at::Tensor& tensor) {
  constexpr int64_t kNumbersInLine = 4;
  if (!is_dense(tensor)) refuse("a tensor that is not dense has no Python literal");
  const at::Tensor flat = whole_storage_of(tensor).cpu();
  std::string numbers;
  for (int64_t i = 0; i < flat.numel(); ++i) {
    absl::StrAppend(&numbers, i % kNumbersInLine == 0 ? "\n        " : " ",
                    python_number(flat[i].item()), ",");
  }
  return absl::StrCat(
      "torch.tensor([", numbers, "\n    ], dtype=torch.", dtype_name(tensor.scalar_type()),
      tensor.is_cpu() ? "" : ", device=" + python_string(tensor.device().str()), ")");
}

std::string python_view(std::string storage, const at::Tensor& tensor) {
  absl::StrAppend(&storage, ".as_strided(", python_ints(tensor.sizes()), ", ",
                  python_ints(tensor.strides()), ", ", tensor.storage_offset(), ")",
                  tensor.is_conj() ? ".conj()" : "", tensor.is_neg() ? "._neg_view()" : "",
                  tensor.requires_grad() ? ".detach().requires_grad_()" : "");
  return storage;
}

std::string python_value(const c10::IValue& value, const c10::TypePtr& type,
                         const std::function<std::string(const at::Tensor&)>& spell_tensor) {
  if (value.isNone() || (value.isTensor() && !value.toTensor().defined())) return "None";
  if (type->kind() == c10::TypeKind::OptionalType) {
    return python_value(value, type->containedType(0), spell_tensor);
  }
  if (type->kind() == c10::TypeKind::ScalarTypeType) {
    return absl::StrCat("torch.", dtype_name(value.toScalarType()));
  }
  if (value.isScalar()) return python_number(value.toScalar());
  if (value.isString()) return python_string(value.toStringRef());
  if (value.isDevice()) return "torch.device(" + python_string(value.toDevice().str()) + ")";
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    const bool is_number = tensor.unsafeGetTensorImpl()->is_wrapped_number();
    return is_number ? python_number(tensor.item()) : spell_tensor(tensor);
  }
  if (!value.isList())
    refuse("a value of the type ", value.type()->str(), " has no Python literal");
  const auto item = [&](std::string* out, const c10::IValue& each) {
    *out += python_value(each, type->containedType(0), spell_tensor);
  };
  return "[" + absl::StrJoin(value.toListRef(), ", ", item) + "]";
}

}  // namespace cct
