#include "sample/value_codec.h"

#include <ATen/ScalarOps.h>
#include <absl/strings/strip.h>

#include <array>
#include <span>

namespace cct {
namespace {

using c10::IValue;
using c10::TypeKind;

template <class Enum>
using Names = std::span<const std::pair<std::string_view, Enum>>;

constexpr auto kLayouts = std::to_array<std::pair<std::string_view, c10::Layout>>({
    {"strided", c10::kStrided},
    {"sparse_coo", c10::kSparse},
    {"sparse_csr", c10::kSparseCsr},
    {"sparse_csc", c10::kSparseCsc},
    {"sparse_bsr", c10::kSparseBsr},
    {"sparse_bsc", c10::kSparseBsc},
    {"_mkldnn", c10::kMkldnn},
    {"jagged", c10::kJagged},
});

constexpr auto kMemoryFormats = std::to_array<std::pair<std::string_view, c10::MemoryFormat>>({
    {"contiguous_format", c10::MemoryFormat::Contiguous},
    {"preserve_format", c10::MemoryFormat::Preserve},
    {"channels_last", c10::MemoryFormat::ChannelsLast},
    {"channels_last_3d", c10::MemoryFormat::ChannelsLast3d},
    {"contiguous", c10::MemoryFormat::Contiguous},
    {"preserve", c10::MemoryFormat::Preserve},
});

template <class Enum>
Enum enum_named(Names<Enum> names, std::string_view kind, const Json& json) {
  const std::string wanted(absl::StripPrefix(as_string(json), "torch."));
  for (const auto& [name, value] : names) {
    if (name == wanted) return value;
  }
  refuse("unknown ", kind, " ", to_line(json), ".",
         did_you_mean(wanted, names_of(std::views::keys(names))));
}

template <class Enum>
std::string enum_name(Names<Enum> names, Enum wanted) {
  for (const auto& [name, value] : names) {
    if (value == wanted) return std::string(name);
  }
  refuse("the enumerator ", static_cast<int>(wanted), " has no name");
}

TypeKind kind_of(const c10::TypePtr& type) { return type ? type->kind() : TypeKind::AnyType; }

c10::TypePtr without_optional(const c10::TypePtr& type) {
  return kind_of(type) == TypeKind::OptionalType ? type->containedType(0) : type;
}

// The element type that kernels expect a list of this real type to carry.
c10::TypePtr boxed_type(const c10::TypePtr& type) {
  switch (type->kind()) {
    case TypeKind::SymIntType:
    case TypeKind::ScalarTypeType:
    case TypeKind::LayoutType:
    case TypeKind::MemoryFormatType:
      return c10::IntType::get();
    default:
      return type;
  }
}

c10::complex<double> as_complex(const Json& json) {
  if (!json.IsObject()) return as_double(json);
  check_keys(json, {"complex"});
  const Json& pair = required_member(json, "complex");
  if (!pair.IsArray() || pair.Size() != 2) refuse_value("a pair [re, im]", pair);
  return {as_double(pair[0]), as_double(pair[1])};
}

c10::Scalar as_scalar(const Json& json) {
  if (json.IsBool()) return as_bool(json);
  if (json.IsInt64() || json.IsUint64()) return as_int(json);
  if (json.IsObject()) return as_complex(json);
  return as_double(json);
}

Json scalar_to_json(const c10::Scalar& scalar) {
  if (scalar.isBoolean()) return Json(scalar.toBool());
  if (scalar.isFloatingPoint()) return double_to_json(scalar.toDouble());
  if (!scalar.isComplex()) return Json(scalar.toLong());
  const c10::complex<double> value = scalar.toComplexDouble();
  return json_object("complex",
                     json_array(double_to_json(value.real()), double_to_json(value.imag())));
}

Stack decode_items(const Json& json, c10::ArrayRef<c10::TypePtr> types, TensorDecoder& tensors) {
  Stack items;
  for (const Json& item : as_array(json)) {
    const c10::TypePtr& type = types[std::min(items.size(), types.size() - 1)];
    items.push_back(
        within([&] { return decode_value(item, type, tensors); }, "element ", items.size()));
  }
  return items;
}

IValue make_list(const c10::TypePtr& element_type, Stack items) {
  c10::impl::GenericList list(element_type);
  list.reserve(items.size());
  for (IValue& item : items) list.push_back(std::move(item));
  return list;
}

IValue decode_untyped_list(const Json& json, TensorDecoder& tensors) {
  Stack items = decode_items(json, {c10::AnyType::get()}, tensors);
  const auto all = [&](auto holds) { return std::ranges::all_of(items, holds); };
  c10::TypePtr type = c10::AnyType::get();
  if (all(&IValue::isInt)) {
    type = c10::IntType::get();
  } else if (all(&IValue::isDouble)) {
    type = c10::FloatType::get();
  } else if (all(&IValue::isBool)) {
    type = c10::BoolType::get();
  } else if (all(&IValue::isTensor)) {
    type = c10::TensorType::get();
  } else if (all([](const IValue& item) { return item.isTensor() || item.isNone(); })) {
    type = c10::OptionalType::ofTensor();
  }
  return make_list(type, std::move(items));
}

IValue decode_untyped(const Json& json, TensorDecoder& tensors) {
  if (json.IsNull()) return {};
  if (json.IsArray()) return decode_untyped_list(json, tensors);
  if (is_tensor_json(json)) return tensors.decode(json);
  if (json.IsString() && json != "nan" && json != "inf" && json != "-inf") return as_string(json);
  return as_scalar(json);
}

at::Tensor decode_tensor(const Json& json, TensorDecoder& tensors) {
  if (json.IsObject() && !json.HasMember("complex")) return tensors.decode(json);
  const auto number = catching([&] { return as_scalar(json); });
  if (!number.ok()) refuse_value("{\"tensor\": ...} or a number", json);
  return at::native::wrapped_scalar_tensor(*number);
}

Json encode_items(c10::ArrayRef<IValue> items, const c10::TypePtr& type, TensorEncoder& tensors) {
  const auto types = type ? type->containedTypes() : c10::ArrayRef<c10::TypePtr>();
  return to_json(std::views::iota(size_t{0}, items.size()), [&](size_t i) {
    const c10::TypePtr item_type = types.empty() ? nullptr : types[std::min(i, types.size() - 1)];
    return encode_value(items[i], item_type, tensors);
  });
}

}  // namespace

IValue decode_value(const Json& json, const c10::TypePtr& type, TensorDecoder& tensors) {
  switch (kind_of(type)) {
    case TypeKind::AnyType:
    case TypeKind::VarType:
    case TypeKind::UnionType:
      return decode_untyped(json, tensors);
    case TypeKind::OptionalType:
      return json.IsNull() ? IValue() : decode_value(json, type->containedType(0), tensors);
    case TypeKind::TensorType:
      return decode_tensor(json, tensors);
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return json.IsBool() ? int64_t{as_bool(json)} : as_int(json);
    case TypeKind::FloatType:
    case TypeKind::SymFloatType:
      return as_double(json);
    case TypeKind::BoolType:
    case TypeKind::SymBoolType:
      return as_bool(json);
    case TypeKind::ComplexType:
      return as_complex(json);
    case TypeKind::NumberType:
      return as_scalar(json);
    case TypeKind::StringType:
      return as_string(json);
    case TypeKind::ScalarTypeType:
      return as_dtype(json);
    case TypeKind::LayoutType:
      return as_layout(json);
    case TypeKind::MemoryFormatType:
      return enum_named<c10::MemoryFormat>(kMemoryFormats, "memory format", json);
    case TypeKind::DeviceObjType:
      return c10::Device(as_nonempty_string(json));
    case TypeKind::ListType:
      return make_list(boxed_type(type->containedType(0)),
                       decode_items(json, type->containedTypes(), tensors));
    case TypeKind::TupleType:
      if (as_array(json).Size() != type->containedTypeSize()) refuse_value(type->str(), json);
      return c10::ivalue::Tuple::create(decode_items(json, type->containedTypes(), tensors));
    default:
      refuse("a ", type->str(), " has no text");
  }
}

IValue decode_argument(const Json& json, const c10::Argument& argument, TensorDecoder& tensors) {
  if (const auto count = argument.N(); count && json.IsNumber()) {
    const Json repeated =
        to_json(std::views::iota(0, *count), [&](int /*i*/) { return to_json(json); });
    return decode_value(repeated, argument.real_type(), tensors);
  }
  return decode_value(json, argument.real_type(), tensors);
}

Json encode_value(const IValue& value, const c10::TypePtr& declared, TensorEncoder& tensors) {
  if (value.isNone()) return {};
  const c10::TypePtr type = without_optional(declared);
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    const bool is_number = tensor.defined() && tensor.unsafeGetTensorImpl()->is_wrapped_number();
    return is_number ? scalar_to_json(tensor.item()) : tensors.encode(tensor);
  }
  if (value.isInt()) {
    if (kind_of(type) == TypeKind::ScalarTypeType) return to_json(dtype_name(value.toScalarType()));
    if (kind_of(type) == TypeKind::LayoutType) return to_json(layout_name(value.toLayout()));
    if (kind_of(type) == TypeKind::MemoryFormatType) {
      return to_json(enum_name<c10::MemoryFormat>(kMemoryFormats, value.toMemoryFormat()));
    }
  }
  if (value.isSymInt() || value.isSymFloat() || value.isSymBool()) {
    refuse("a symbolic number has no text");
  }
  if (value.isScalar()) return scalar_to_json(value.toScalar());
  if (value.isString()) return to_json(value.toStringRef());
  if (value.isDevice()) return to_json(value.toDevice().str());
  if (value.isList()) return encode_items(value.toListRef(), type, tensors);
  if (value.isTuple()) return encode_items(value.toTupleRef().elements(), type, tensors);
  refuse("a ", value.tagKind(), " has no text");
}

std::string layout_name(c10::Layout layout) { return enum_name<c10::Layout>(kLayouts, layout); }

c10::Layout as_layout(const Json& json) {
  return enum_named<c10::Layout>(kLayouts, "layout", json);
}

}  // namespace cct
