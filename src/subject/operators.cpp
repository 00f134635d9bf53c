#include "subject/operators.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/text.h"

namespace cct {

std::string canonical_operator_name(std::string_view spelling) {
  std::string name(absl::StripSuffix(absl::StripPrefix(spelling, "torch.ops."), ".default"));
  const size_t dot = name.find('.');
  if (!absl::StrContains(name, "::") && dot != std::string::npos) name.replace(dot, 1, "::");
  return name;
}

std::optional<c10::OperatorHandle> operator_if_known(std::string_view spelling) {
  const std::string name = canonical_operator_name(spelling);
  const size_t dot = name.find('.');
  const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
  return c10::Dispatcher::singleton().findSchema({name.substr(0, dot), overload});
}

absl::StatusOr<c10::OperatorHandle> find_operator(std::string_view spelling) {
  if (auto op = operator_if_known(spelling)) return *std::move(op);

  const std::string name = canonical_operator_name(spelling);
  const std::string base = name.substr(0, name.find('.'));
  std::vector<std::string> names;
  std::vector<std::string> overloads;
  for (const c10::OperatorHandle& op : all_operators()) {
    names.push_back(name_of(op));
    if (op.operator_name().name == base) overloads.push_back(names.back());
  }
  if (!overloads.empty()) {
    return absl::NotFoundError(absl::StrCat("unknown overload '", spelling, "'.",
                                            did_you_mean(name, overloads), " There are ",
                                            join_as_prose(overloads), "."));
  }
  const std::string qualified = absl::StrContains(name, "::") ? name : "aten::" + name;
  return absl::NotFoundError(
      absl::StrCat("unknown operator '", spelling, "'.", did_you_mean(qualified, names)));
}

std::vector<c10::OperatorHandle> all_operators() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  std::vector<c10::OperatorName> names = dispatcher.getAllOpNames();
  std::ranges::sort(names, {}, [](const c10::OperatorName& name) {
    return std::tie(name.name, name.overload_name);
  });
  std::vector<c10::OperatorHandle> operators;
  for (const c10::OperatorName& name : names) {
    if (auto op = dispatcher.findSchema(name)) operators.push_back(*std::move(op));
  }
  return operators;
}

std::string name_of(const c10::OperatorHandle& op) {
  const c10::OperatorName& name = op.operator_name();
  return name.overload_name.empty() ? name.name : absl::StrCat(name.name, ".", name.overload_name);
}

std::optional<c10::OperatorHandle> operator_of(const Subject& subject) {
  if (subject.schema() == nullptr) return std::nullopt;
  return c10::Dispatcher::singleton().findSchema(subject.schema()->operator_name());
}

std::optional<c10::OperatorHandle> inplace_form(const c10::OperatorHandle& op) {
  const c10::OperatorName& name = op.operator_name();
  std::optional<c10::OperatorHandle> inplace =
      c10::Dispatcher::singleton().findSchema({name.name + "_", name.overload_name});
  const auto same_type = [](const c10::Argument& a, const c10::Argument& b) {
    return *a.type() == *b.type();
  };
  if (!inplace || !inplace->schema().is_mutable() ||
      !std::ranges::equal(op.schema().arguments(), inplace->schema().arguments(), same_type)) {
    return std::nullopt;
  }
  return inplace;
}

std::string python_module_of(std::string_view op) {
  const std::optional<c10::OperatorHandle> handle = operator_if_known(op);
  if (!handle) return "";
  const auto stub = c10::Dispatcher::singleton().getPyStub(handle->operator_name());
  return stub ? stub->first : "";
}

bool addresses_memory(std::string_view op) {
  return matches_any(
      "aten::as_strided*,aten::_reshape_alias*,aten::slice_inverse,aten::set_*,aten::set.*,aten::"
      "resize*,aten::_resize_output*",
      op);
}

bool is_tagged_for_strides(const Subject& subject) {
  if (subject.schema() == nullptr || !is_users(subject.name())) return false;
  const std::optional<c10::OperatorHandle> op = operator_of(subject);
  return op && (op->hasTag(at::Tag::needs_contiguous_strides) ||
                op->hasTag(at::Tag::needs_exact_strides) ||
                op->hasTag(at::Tag::needs_fixed_stride_order));
}

bool only_allocates(std::string_view op) {
  return matches_any(
      "aten::empty*,aten::new_empty*,aten::_empty*,aten::resize*,aten::_resize_output*", op);
}

bool may_be_random(const c10::OperatorHandle& op) {
  return is_users(op.operator_name().name) || op.hasTag(at::Tag::nondeterministic_seeded);
}

size_t argument_named(const c10::FunctionSchema& schema, std::string_view name) {
  const std::optional<int> index = schema.argumentIndexWithName(name);
  TORCH_CHECK(index, "there is no argument '", name, "' in ", schema, ".",
              did_you_mean(name, names_of(schema.arguments(), &c10::Argument::name)));
  return *index;
}

bool is_written(const c10::Argument& argument) {
  const c10::AliasInfo* alias = argument.alias_info();
  // `Tensor(a!)[]` puts its annotation on the elements.
  return alias != nullptr && (alias->isWrite() || std::ranges::any_of(alias->containedTypes(),
                                                                      &c10::AliasInfo::isWrite));
}

}  // namespace cct
