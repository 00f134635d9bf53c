// Fits a call's arguments to its subject's schema.
#include <ATen/ScalarOps.h>
#include <cct/sample.h>

#include "subject/operators.h"

namespace cct {
namespace {

std::optional<c10::IValue> convert(const c10::IValue& value, const c10::TypePtr& type,
                                   std::optional<int32_t> list_size);

std::optional<c10::IValue> convert_list(const c10::IValue& value, const c10::TypePtr& element_type,
                                        std::optional<int32_t> list_size) {
  Stack elements;
  if (value.isList()) {
    elements = value.toListRef().vec();
  } else if (list_size && value.isScalar()) {
    elements.assign(*list_size, value);
  } else {
    return std::nullopt;
  }
  c10::impl::GenericList list(element_type);
  for (const c10::IValue& element : elements) {
    std::optional<c10::IValue> converted = convert(element, element_type, std::nullopt);
    if (!converted) return std::nullopt;
    list.push_back(*std::move(converted));
  }
  return list;
}

std::optional<c10::IValue> convert(const c10::IValue& value, const c10::TypePtr& type,
                                   std::optional<int32_t> list_size) {
  switch (type->kind()) {
    case c10::TypeKind::OptionalType:
      if (value.isNone()) return value;
      return convert(value, type->containedType(0), list_size);
    case c10::TypeKind::ListType:
      return convert_list(value, type->containedType(0), list_size);
    case c10::TypeKind::TensorType:
      if (value.isScalar()) return at::native::wrapped_scalar_tensor(value.toScalar());
      if (value.isNone()) return at::Tensor();
      break;
    case c10::TypeKind::FloatType:
      if (value.isInt()) return static_cast<double>(value.toInt());
      break;
    case c10::TypeKind::NumberType:
      if (value.isScalar()) return value;
      break;
    case c10::TypeKind::SymIntType:
      if (value.isInt()) return value;
      break;
    case c10::TypeKind::DeviceObjType:
      if (value.isString()) return c10::Device(value.toStringRef());
      break;
    default:
      break;
  }
  if (value.type()->isSubtypeOf(*type)) return value;
  return std::nullopt;
}

Stack fit_to_schema(const c10::FunctionSchema& schema, const std::vector<Argument>& args) {
  const std::vector<c10::Argument>& formals = schema.arguments();
  std::vector<const c10::IValue*> given(formals.size());
  size_t next = 0;
  for (const Argument& arg : args) {
    const size_t index = arg.name.empty() ? next++ : argument_named(schema, arg.name);
    TORCH_CHECK(index < formals.size(), "too many arguments for ", schema);
    TORCH_CHECK(given[index] == nullptr, "argument '", formals[index].name(), "' is given twice");
    given[index] = &arg.value;
  }

  Stack stack;
  stack.reserve(formals.size());
  for (size_t i = 0; i < formals.size(); ++i) {
    const c10::Argument& formal = formals[i];
    if (given[i] == nullptr) {
      const std::optional<c10::IValue>& fallback = formal.default_value();
      TORCH_CHECK(fallback, "argument '", formal.name(), "' is missing for ", schema);
      stack.push_back(*fallback);
      continue;
    }
    std::optional<c10::IValue> value = convert(*given[i], formal.type(), formal.N());
    TORCH_CHECK(value, "argument '", formal.name(), "' is ", given[i]->type()->str(), ", not ",
                formal.real_type()->str(), ", for ", schema);
    stack.push_back(*std::move(value));
  }
  return stack;
}

}  // namespace

Argument kw(std::string name, Argument value) {
  value.name = std::move(name);
  return value;
}

Sample make_sample(const Subject& subject, std::string name, std::vector<Argument> args) {
  Sample sample{.name = std::move(name)};
  if (const c10::FunctionSchema* schema = subject.schema()) {
    sample.args = fit_to_schema(*schema, args);
    return sample;
  }
  for (Argument& arg : args) {
    TORCH_CHECK(arg.name.empty(), subject.name(), " has no schema, so it takes '", arg.name,
                "' by position only");
    sample.args.push_back(std::move(arg.value));
  }
  return sample;
}

}  // namespace cct
