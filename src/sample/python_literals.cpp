#include "sample/python_literals.h"

#include <ATen/ATen.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <cmath>

#include "base/dtypes.h"
#include "base/literal.h"
#include "base/refusal.h"
#include "subject/slots.h"

namespace cct {
namespace {

std::string python_float(double value) {
  return std::isfinite(value) ? shortest_literal(value) : absl::StrCat(value);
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

bool is_keyword(std::string_view name) {
  return matches_any(
      "and,as,assert,async,await,break,class,continue,def,del,elif,else,except,finally,for,from,"
      "global,if,import,in,is,lambda,nonlocal,not,or,pass,raise,return,try,while,with,yield,None,"
      "True,False",
      name);
}

std::string python_attribute(const std::string& owner, const std::string& name) {
  return is_keyword(name) ? absl::StrCat("getattr(", owner, ", ", python_string(name), ")")
                          : absl::StrCat(owner, ".", name);
}

std::string python_layout(c10::Layout layout) {
  constexpr auto kNames = std::to_array({"strided", "sparse_coo", "sparse_csr", "_mkldnn",
                                         "sparse_csc", "sparse_bsr", "sparse_bsc", "jagged"});
  return absl::StrCat("torch.", kNames.at(static_cast<size_t>(layout)));
}

std::string python_memory_format(c10::MemoryFormat format) {
  constexpr auto kNames =
      std::to_array({"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"});
  return absl::StrCat("torch.", kNames.at(static_cast<size_t>(format)));
}

bool has_its_default(const c10::IValue& value, const c10::Argument& formal) {
  const std::optional<c10::IValue>& usual = formal.default_value();
  return usual && !value.isTensor() && usual->tagKind() == value.tagKind() && *usual == value;
}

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
                         const SpellTensor& spell_tensor) {
  if (value.isNone() || (value.isTensor() && !value.toTensor().defined())) return "None";
  if (type->kind() == c10::TypeKind::OptionalType) {
    return python_value(value, type->containedType(0), spell_tensor);
  }
  if (type->kind() == c10::TypeKind::ScalarTypeType) {
    return absl::StrCat("torch.", dtype_name(value.toScalarType()));
  }
  if (type->kind() == c10::TypeKind::LayoutType) return python_layout(value.toLayout());
  if (type->kind() == c10::TypeKind::MemoryFormatType) {
    return python_memory_format(value.toMemoryFormat());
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

std::string python_call(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> args,
                        const SpellTensor& spell_tensor) {
  std::vector<std::string> words;
  bool is_by_name = false;
  for (size_t i = 0; i < args.size(); ++i) {
    const c10::Argument& formal = schema.arguments()[i];
    const bool is_left_out = has_its_default(args[i], formal);
    is_by_name = is_by_name || is_left_out || formal.kwarg_only();
    if (is_left_out) continue;
    const std::string value = python_value(args[i], formal.real_type(), spell_tensor);
    words.push_back(!is_by_name ? value
                    : is_keyword(formal.name())
                        ? absl::StrCat("**{", python_string(formal.name()), ": ", value, "}")
                        : absl::StrCat(formal.name(), "=", value));
  }
  std::string op = "torch.ops";
  for (const std::string_view part : absl::StrSplit(schema.name(), "::")) {
    op = python_attribute(op, std::string(part));
  }
  op = python_attribute(op, schema.overload_name().empty() ? "default" : schema.overload_name());
  return absl::StrCat(op, "(", absl::StrJoin(words, ", "), ")");
}

}  // namespace cct
