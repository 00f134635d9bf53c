#include "wrapper/operator_facts.h"

#include <algorithm>

#include "subject/operators.h"

namespace cct {
namespace {

void add_alias_sets(const c10::AliasInfo* alias, std::vector<c10::Symbol>& sets) {
  if (alias == nullptr) return;
  sets.insert(sets.end(), alias->beforeSets().begin(), alias->beforeSets().end());
  for (const c10::AliasInfo& contained : alias->containedTypes()) add_alias_sets(&contained, sets);
}

bool may_alias(const c10::Argument& a, const c10::Argument& b) {
  std::vector<c10::Symbol> a_sets;
  std::vector<c10::Symbol> b_sets;
  add_alias_sets(a.alias_info(), a_sets);
  add_alias_sets(b.alias_info(), b_sets);
  return std::ranges::find_first_of(a_sets, b_sets) != a_sets.end();
}

}  // namespace

OperatorFacts::OperatorFacts(const c10::OperatorHandle& op)
    : name(name_of(op)),
      argument_count(op.schema().arguments().size()),
      is_inplace_view(op.hasTag(at::Tag::inplace_view)) {
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_written(arguments[i])) writes.push_back({i, arguments[i].kwarg_only()});
  }

  const bool depends_on_data = op.hasTag(at::Tag::data_dependent_output);
  for (const c10::Argument& result : op.schema().returns()) {
    const auto source = std::ranges::find_if(
        arguments, [&](const c10::Argument& argument) { return may_alias(argument, result); });
    std::optional<Alias>& alias = result_aliases.emplace_back();
    if (source != arguments.end()) {
      alias = Alias{static_cast<size_t>(source - arguments.begin()), is_written(result)};
    }
    returns_truth |= depends_on_data && result.type()->kind() == c10::TypeKind::BoolType;
    returns_value |= depends_on_data && result.type()->isSubtypeOf(*c10::NumberType::get());
  }

  // The two rules that are about particular operators. By schema and tag they are no different
  // from `as_strided_`, which is legal.
  const std::string& base = op.operator_name().name;
  resizes =
      base == "aten::resize_" || base == "aten::resize_as_" || base == "aten::_resize_output_";
  sets_storage = base == "aten::set_";

  const auto is_tensor = [](const c10::Argument& result) {
    return result.type()->kind() == c10::TypeKind::TensorType;
  };
  is_reusable = base.starts_with("aten::") && !op.schema().hasAnyAliasInfo() &&
                !result_aliases.empty() && std::ranges::all_of(op.schema().returns(), is_tensor) &&
                !op.hasTag(at::Tag::nondeterministic_seeded);
}

}  // namespace cct
