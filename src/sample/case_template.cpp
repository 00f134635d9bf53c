#include "sample/case_template.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/json.h"

namespace cct {
namespace {

std::string placeholder(const c10::TypePtr& type, std::optional<int32_t> length = std::nullopt) {
  using c10::TypeKind;
  switch (type->kind()) {
    case TypeKind::TensorType:
      return R"({"tensor": {"dtype": "float32", "sizes": [3, 4], "requires_grad": true}})";
    case TypeKind::OptionalType:
      return placeholder(type->containedType(0), length);
    case TypeKind::ListType: {
      const std::vector items(length.value_or(2), placeholder(type->containedType(0)));
      return absl::StrCat("[", absl::StrJoin(items, ", "), "]");
    }
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return "1";
    case TypeKind::FloatType:
    case TypeKind::SymFloatType:
    case TypeKind::ComplexType:
    case TypeKind::NumberType:
      return "1.0";
    case TypeKind::BoolType:
    case TypeKind::SymBoolType:
      return "false";
    case TypeKind::StringType:
      return R"("")";
    case TypeKind::ScalarTypeType:
      return R"("float32")";
    case TypeKind::LayoutType:
      return R"("strided")";
    case TypeKind::MemoryFormatType:
      return R"("contiguous_format")";
    case TypeKind::DeviceObjType:
      return R"("cpu")";
    default:
      return "null";
  }
}

}  // namespace

std::string case_template(const c10::FunctionSchema& schema) {
  std::vector<std::string> members;
  for (const c10::Argument& argument : schema.arguments()) {
    if (argument.default_value()) continue;
    members.push_back(absl::StrCat(in_quotes(argument.name()), ": ",
                                   placeholder(argument.real_type(), argument.N())));
  }
  return absl::StrCat(R"({"op": )", in_quotes(c10::toString(schema.operator_name())),
                      R"(, "kwargs": {)", absl::StrJoin(members, ", "), "}}");
}

}  // namespace cct
