#include "report/cpp_literals.h"

#include <ATen/ATen.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/literal.h"
#include "base/text.h"
#include "subject/slots.h"

namespace cct {
namespace {

using Spelling = absl::StatusOr<std::string>;

// The keywords, and the lower-case macros of the C library.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t "
    "char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval "
    "constexpr constinit continue decltype default delete do double dynamic_cast else enum errno "
    "explicit export extern false float for friend goto if inline int linux long mutable namespace "
    "new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast stderr "
    "stdin stdout struct switch template this thread_local throw true try typedef typeid typename "
    "union unix unsigned using virtual void volatile wchar_t while xor xor_eq ";

// A double literal that rounds to `value`: 0.1, and not 0.10000000149011612.
std::string cpp_float(float value) {
  if (!std::isfinite(value)) return cpp_double(value);
  const std::string text = shortest_literal(value);
  double parsed = 0;
  std::from_chars(text.data(), text.data() + text.size(), parsed);
  return static_cast<float>(parsed) == value ? text : cpp_double(value);
}

template <class Element, class Spell>
std::string join_elements(const at::Tensor& tensor, Spell spell) {
  const at::Tensor flat = tensor.to(c10::CppTypeToScalarType<Element>::value).contiguous();
  const c10::ArrayRef<Element> elements(flat.const_data_ptr<Element>(), flat.numel());
  return absl::StrJoin(elements, ", ",
                       [&](std::string* out, Element element) { *out += spell(element); });
}

// A one-dimensional CPU tensor with no conjugate or negative bit.
std::string cpp_flat(const at::Tensor& flat) {
  const c10::ScalarType dtype = flat.scalar_type();
  const std::string name = cpp_dtype(dtype);
  if (flat.numel() == 0) return absl::StrCat("at::empty({0}, ", name, ")");
  if (flat.is_complex()) {
    return absl::StrCat(cpp_flat(at::view_as_real(flat).flatten()), ".view(", name, ")");
  }
  if (!flat.is_floating_point()) {
    const std::string longs = join_elements<int64_t>(flat, cpp_int);
    return absl::StrCat("at::tensor(cct::Ints{", longs, "})",
                        dtype == at::kLong ? "" : ".to(" + name + ")");
  }
  if (dtype == at::kDouble) {
    return absl::StrCat("at::tensor({", join_elements<double>(flat, cpp_double), "}, at::kDouble)");
  }
  return absl::StrCat("at::tensor({", join_elements<float>(flat, cpp_float), "}, at::kFloat)",
                      dtype == at::kFloat ? "" : ".to(" + name + ")");
}

std::string cpp_requires_grad(const at::Tensor& tensor) {
  return tensor.requires_grad() ? ".requires_grad_()" : "";
}

std::string cpp_part(const at::Tensor& part) {
  const at::Tensor dense = part.detach().clone(at::MemoryFormat::Contiguous);
  return cpp_view(cpp_storage(dense), dense);
}

std::string cpp_sparse(const at::Tensor& tensor) {
  const at::Layout layout = tensor.layout();
  const std::string sizes = "cct::Ints" + cpp_ints(tensor.sizes());
  if (layout == at::kSparse) {
    return absl::StrCat("at::sparse_coo_tensor(", cpp_part(tensor._indices()), ", ",
                        cpp_part(tensor._values()), ", ", sizes, ")",
                        tensor.is_coalesced() ? ".coalesce()" : "");
  }
  const bool by_row = layout == at::kSparseCsr || layout == at::kSparseBsr;
  return absl::StrCat("at::sparse_compressed_tensor(",
                      cpp_part(by_row ? tensor.crow_indices() : tensor.ccol_indices()), ", ",
                      cpp_part(by_row ? tensor.col_indices() : tensor.row_indices()), ", ",
                      cpp_part(tensor.values()), ", ", sizes, ", at::TensorOptions(",
                      cpp_dtype(tensor.scalar_type()), ").layout(at::k", c10::str(layout), "))");
}

// The type that spells a list of this element type. Empty if there is none.
std::string_view list_type(const c10::Type& element) {
  switch (element.kind()) {
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType:
      return "cct::Ints";
    case c10::TypeKind::FloatType:
      return "cct::Doubles";
    case c10::TypeKind::BoolType:
      return "cct::Bools";
    case c10::TypeKind::NumberType:
      return "cct::Scalars";
    case c10::TypeKind::TensorType:
      return "cct::Tensors";
    case c10::TypeKind::StringType:
      return "std::vector<std::string>";
    default:
      return element == *c10::OptionalType::ofTensor() ? "cct::OptionalTensors" : "";
  }
}

Spelling join_values(std::string_view open, c10::ArrayRef<c10::IValue> values,
                     std::string_view close, TensorSpeller spell_tensor) {
  std::vector<std::string> parts;
  for (const c10::IValue& value : values) {
    Spelling part = cpp_value(value, spell_tensor);
    if (!part.ok()) return part;
    parts.push_back(*std::move(part));
  }
  return absl::StrCat(open, absl::StrJoin(parts, ", "), close);
}

}  // namespace

std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool trigraph = c == '?' && literal.back() == '?';
    if (c == '"' || c == '\\' || trigraph) {
      literal += {'\\', c};
    } else if (absl::ascii_isprint(c)) {
      literal += c;
    } else {  // In octal, since a hexadecimal escape would swallow the digits after it.
      absl::StrAppendFormat(&literal, "\\%03o", static_cast<unsigned char>(c));
    }
  }
  literal += '"';
  if (text.find('\0') == std::string_view::npos) return literal;
  return absl::StrCat("std::string(", literal, ", ", text.size(), ")");
}

std::string cpp_comment(std::string_view text) {
  std::string line = absl::StrReplaceAll(printable(text), {{"\n", " "}});
  absl::StripTrailingAsciiWhitespace(&line);
  // A final backslash would make the next line part of the comment.
  return line.ends_with('\\') || line.ends_with("?\?/") ? line + "." : line;
}

std::string cpp_identifier(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (absl::ascii_isalnum(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  const bool reserved = kReserved.find(" " + name + " ") != std::string_view::npos;
  if (name.empty()) return "x";
  return reserved || absl::ascii_isdigit(name.front()) ? "x_" + name : name;
}

std::string cpp_double(double value) {
  if (std::isnan(value)) return "std::numeric_limits<double>::quiet_NaN()";
  if (!std::isinf(value)) return shortest_literal(value);
  return absl::StrCat(value < 0 ? "-" : "", "std::numeric_limits<double>::infinity()");
}

std::string cpp_int(int64_t value) {
  if (value == std::numeric_limits<int64_t>::min()) return "std::numeric_limits<int64_t>::min()";
  return absl::StrCat(value);
}

std::string cpp_ints(at::IntArrayRef values) {
  const auto spell = [](std::string* out, int64_t value) { *out += cpp_int(value); };
  return absl::StrCat("{", absl::StrJoin(values, ", ", spell), "}");
}

std::string cpp_scalar(const c10::Scalar& value) {
  if (value.isBoolean()) return value.toBool() ? "true" : "false";
  if (value.isFloatingPoint()) return cpp_double(value.toDouble());
  if (!value.isComplex()) return cpp_int(value.toLong());
  const c10::complex<double> number = value.toComplexDouble();
  return absl::StrCat("c10::complex<double>(", cpp_double(number.real()), ", ",
                      cpp_double(number.imag()), ")");
}

std::string cpp_dtype(c10::ScalarType dtype) { return absl::StrCat("at::k", c10::toString(dtype)); }

std::string cpp_storage(const at::Tensor& tensor) {
  std::string flat = cpp_flat(whole_storage_of(tensor).cpu());
  if (tensor.is_cpu()) return flat;
  return absl::StrCat(flat, ".to(at::Device(", cpp_string(tensor.device().str()), "))");
}

std::string cpp_view(std::string_view storage, const at::Tensor& tensor) {
  const bool whole = tensor.storage_offset() == 0 && tensor.numel() > 0 &&
                     tensor.nbytes() == tensor.storage().nbytes() &&
                     tensor.strides() == at::IntArrayRef(c10::contiguous_strides(tensor.sizes()));
  std::string text(storage);
  if (!whole) {
    absl::StrAppend(&text, ".as_strided(", cpp_ints(tensor.sizes()), ", ",
                    cpp_ints(tensor.strides()), ", ", tensor.storage_offset(), ")");
  } else if (tensor.dim() != 1) {
    absl::StrAppend(&text, ".reshape(", cpp_ints(tensor.sizes()), ")");
  }
  if (tensor.is_conj()) text += ".conj()";
  if (tensor.is_neg()) text += "._neg_view()";
  return text + cpp_requires_grad(tensor);
}

Spelling cpp_tensor(const at::Tensor& tensor) {
  if (!tensor.defined()) return "at::Tensor()";
  if (tensor.is_quantized() || tensor.is_nested() || tensor.is_mkldnn() || tensor.is_meta() ||
      tensor._is_zerotensor() || (tensor.layout() == at::kStrided && !tensor.has_storage())) {
    return absl::UnimplementedError(
        absl::StrCat("a tensor of the kind ", tensor.toString(), " has no C++ literal"));
  }
  if (tensor.layout() != at::kStrided)
    return cpp_sparse(tensor.detach()) + cpp_requires_grad(tensor);
  return cpp_view(cpp_storage(tensor), tensor);
}

Spelling cpp_value(const c10::IValue& value, TensorSpeller spell_tensor) {
  if (value.isNone()) return "cct::none";
  if (value.isScalar()) return cpp_scalar(value.toScalar());
  if (value.isString()) return cpp_string(value.toStringRef());
  if (value.isDevice()) return absl::StrCat("at::Device(", cpp_string(value.toDevice().str()), ")");
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return "at::Tensor()";
    const bool number = tensor.unsafeGetTensorImpl()->is_wrapped_number();
    return number ? cpp_scalar(tensor.item()) : spell_tensor(tensor);
  }
  if (value.isTuple()) {
    return join_values("c10::ivalue::Tuple::create(cct::Stack{", value.toTupleRef().elements(),
                       "})", spell_tensor);
  }
  if (const auto type = value.isList() ? list_type(*value.toList().elementType()) : "";
      !type.empty()) {
    return join_values(absl::StrCat(type, "{"), value.toListRef(), "}", spell_tensor);
  }
  return absl::UnimplementedError(
      absl::StrCat("a value of the type ", value.type()->str(), " has no C++ literal"));
}

}  // namespace cct
