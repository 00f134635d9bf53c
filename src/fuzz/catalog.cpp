#include "fuzz/catalog.h"

#include <algorithm>

#include "base/text.h"
#include "exec/execution.h"
#include "sample/expand.h"
#include "search/origins.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

// Their results depend on memory that the program does not control, or on the last bits of a
// number, so no two runs need agree.
constexpr std::string_view kUncontrolled =
    "aten::*empty*,aten::*resize*,aten::set*,aten::*as_strided*,aten::_reshape_alias*,"
    "aten::view*.dtype";

// These trust their callers for what they do not check, such as that a saved result belongs to its
// input. A generated call may break that trust, and whatever follows is then the program's fault.
constexpr std::string_view kInternal =
    "aten::_*,aten::*native_*,aten::*_backward*,aten::mkldnn_*,aten::thnn_*,aten::slow_conv*,"
    "aten::*_forward,aten::lift*,aten::slice_inverse,aten::data,aten::choose_qparams_optimized,"
    "aten::unsafe_*";

// A few operators of the user's would be lost among LibTorch's thousand.
constexpr double kUsersShare = 0.3;

constexpr int64_t kMostTemplateElements = 256;

// Chains of elementwise operators are what compilers fuse.
constexpr double kElementwiseWeight = 1.5;

bool is_internal(const c10::OperatorHandle& op) {
  return matches_any(kInternal, op.operator_name().name);
}

// A node has tensor results, and writes nothing or else a tensor that is its first argument.
bool can_be_node(const c10::FunctionSchema& schema) {
  const auto holds_tensors = [](const c10::Argument& argument) {
    return argument.type()->isSubtypeOf(*c10::TensorType::get()) ||
           argument.type()->isSubtypeOf(*c10::ListType::ofTensors());
  };
  const c10::ArrayRef arguments(schema.arguments());
  return !arguments.empty() && std::ranges::any_of(schema.returns(), holds_tensors) &&
         std::ranges::none_of(arguments.slice(1), is_written) &&
         (!is_written(arguments[0]) || arguments[0].type()->kind() == c10::TypeKind::TensorType);
}

c10::ScalarType template_dtype(c10::ScalarType dtype) {
  if (c10::isComplexType(dtype)) return c10::kComplexFloat;
  return c10::isFloatingType(dtype) ? c10::kFloat : c10::kLong;
}

// Few formulas take a sparse gradient, so asking for one is sound only of a leaf.
bool asks_for_sparse_gradient(const c10::FunctionSchema& schema, const Stack& args) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (args[i].isBool() && args[i].toBool() && schema.arguments()[i].name().starts_with("sparse"))
      return true;
  }
  return false;
}

std::optional<Template> make_template(const c10::OperatorHandle& op, const Case& test_case) {
  if (asks_for_sparse_gradient(op.schema(), test_case.sample.args)) return std::nullopt;
  const Inputs inputs(*test_case.subject, test_case.sample, {});
  Template made{.node = {.op = op, .args = inputs.arguments(Tensors(inputs.slots().size()))},
                .unused_outputs = test_case.sample.unused_outputs,
                .nonsmooth = test_case.sample.nonsmooth};
  for (const Slot& slot : inputs.slots()) {
    const at::Tensor& tensor = slot.tensor;
    if (!is_dense(tensor) || !tensor.is_cpu()) return std::nullopt;
    made.node.operands.push_back({.argument = slot.argument, .element = slot.element});
    made.tensors.push_back(tensor);
  }
  if (made.tensors.empty() || (made.node.writes() && made.node.operands[0].argument != 0)) {
    return std::nullopt;
  }
  return made;
}

std::vector<Case> entry_cases(const OpInfo& entry, c10::ScalarType dtype) {
  const auto declared = std::ranges::find(entry.dtypes, dtype, template_dtype);
  if (declared != entry.dtypes.end()) {
    dtype = *declared;
  } else if (!entry.dtypes.empty() || dtype == c10::kLong) {
    return {};
  }
  std::vector<Case> cases =
      expand(entry, {.dtypes = {dtype}, .variations = false, .variants = false});
  // An entry that lists no dtypes leaves it open whether its operator takes complex tensors.
  const Case& first = cases.front();
  if (first.speculative && refusal_of(*first.subject, first.sample, /*gradients=*/false))
    cases.clear();
  return cases;
}

// A program brings its own dtypes, layouts, values and constants, and has no use for large sizes.
bool differs_only_in_shape(const search::Sketch& guess, const search::Sketch& first) {
  return std::ranges::equal(guess.terms, first.terms, [](const auto& term, const auto& usual) {
    return std::ranges::all_of(term.tensors, [&](const search::TensorSketch& tensor) {
      const search::TensorSketch& like = usual.tensors.empty() ? tensor : usual.tensors.front();
      return tensor.numel() <= kMostTemplateElements && tensor.layout == 0 && !tensor.alias &&
             std::tie(tensor.dtype, tensor.fill, tensor.twist, tensor.is_constant) ==
                 std::tie(like.dtype, like.fill, like.twist, like.is_constant);
    });
  });
}

std::vector<Case> guessed_cases(const std::string& name, const std::vector<std::string>& guesses,
                                c10::ScalarType dtype) {
  const search::Origins origins(operator_subject(name));
  const search::Sketch first = origins.sketch_named(guesses.front());
  std::vector<Case> cases;
  for (const std::string& guess : guesses) {
    const bool is_first = guess == guesses.front();
    if (!is_first && !differs_only_in_shape(origins.sketch_named(guess), first)) continue;
    Case guessed = origins.case_named(guess, /*seed=*/0);
    if (template_dtype(main_dtype(guessed.sample)) == dtype) cases.push_back(std::move(guessed));
  }
  return cases;
}

std::optional<c10::OperatorHandle> operator_of(const OpInfo& entry) {
  const bool runs_on_cpu = entry.devices.empty() || std::ranges::count(entry.devices, "cpu") > 0;
  if (!runs_on_cpu || !unavailable_reason(entry).empty()) return std::nullopt;
  return operator_if_known(entry.name);
}

}  // namespace

bool OperatorChoice::allows(std::string_view name) const {
  const auto matches = [&](const Pattern& pattern) { return pattern.matches_op(name); };
  return (only.empty() || std::ranges::any_of(only, matches)) &&
         std::ranges::none_of(excluded, matches);
}

Operator::Operator(const c10::OperatorHandle& handle, Traits traits, MakeCases make_cases)
    : handle_(handle),
      traits_(std::move(traits)),
      make_cases_(std::move(make_cases)),
      checks_shapes_(!is_internal(handle)) {}

const std::vector<Template>& Operator::templates(c10::ScalarType dtype) const {
  dtype = template_dtype(dtype);
  if (const auto known = templates_.find(dtype); known != templates_.end()) return known->second;

  std::vector<Template> made;
  for (const Case& test_case : make_cases_(dtype)) {
    if (auto usable = make_template(handle_, test_case)) made.push_back(*std::move(usable));
  }
  return templates_[dtype] = std::move(made);
}

Catalog::Catalog(const Registry& registry, const Guesses& guesses, OperatorChoice choice)
    : choice_(std::move(choice)) {
  for (const OpInfo& entry : registry.entries()) {
    const std::optional<c10::OperatorHandle> op = operator_of(entry);
    if (!op) continue;
    const auto make_cases = [&entry](c10::ScalarType dtype) { return entry_cases(entry, dtype); };
    add(*op, entry.traits, make_cases);
    const std::optional<c10::OperatorHandle> inplace = inplace_form(*op);
    if (inplace && registry.find(name_of(*inplace)) == nullptr) {
      add(*inplace, entry.traits, make_cases);
    }
  }
  for (const auto& guessed : guesses) {
    add(find_operator(guessed.first).value(), {}, [guessed](c10::ScalarType dtype) {
      return guessed_cases(guessed.first, guessed.second, dtype);
    });
  }
  // The order of registration depends on the linker, and a seed's program must not.
  std::ranges::sort(operators_, {}, [](const Operator& op) {
    return std::tie(op.handle().operator_name().name, op.handle().operator_name().overload_name);
  });
  fill_pools();
}

void Catalog::add(const c10::OperatorHandle& handle, const Traits& traits,
                  Operator::MakeCases make_cases) {
  const std::string name = name_of(handle);
  const bool is_wanted = choice_.allows(name) && (!choice_.only.empty() || !is_internal(handle));
  if (is_wanted && can_be_node(handle.schema()) && !matches_any(kUncontrolled, name)) {
    operators_.emplace_back(handle, traits, std::move(make_cases));
  }
}

void Catalog::fill_pools() {
  const auto users = static_cast<double>(std::ranges::count_if(
      operators_, [](const Operator& op) { return is_users(name_of(op.handle())); }));
  const double others = static_cast<double>(operators_.size()) - users;
  const double users_weight = std::max(1.0, kUsersShare * others / std::max(users, 1.0));

  for (size_t i = 0; i < operators_.size(); ++i) {
    const c10::OperatorHandle& op = operators_[i].handle();
    double weight = is_users(name_of(op)) ? users_weight : 1;
    if (operators_[i].traits().shape != ShapeRule::Sampled) weight *= kElementwiseWeight;
    for (const auto& [pattern, factor] : choice_.weights) {
      if (pattern.matches_op(name_of(op))) weight *= factor;
    }
    if (weight <= 0) continue;

    const auto join = [&](Role role) {
      Pool& pool = pools_[static_cast<size_t>(role)];
      const double before = pool.operators.empty() ? 0 : pool.running_weights.back();
      pool.operators.push_back(i);
      pool.running_weights.push_back(before + weight);
    };
    join(op.schema().is_mutable() ? Role::Write : Role::Compute);
    if (!op.schema().is_mutable() && op.schema().hasAnyAliasInfo()) join(Role::View);
  }
}

const Operator* Catalog::draw(Role role, Random& random) const {
  const Pool& pool = pools_[static_cast<size_t>(role)];
  if (pool.operators.empty()) return nullptr;
  const auto drawn = std::ranges::lower_bound(pool.running_weights,
                                              random.uniform(0, pool.running_weights.back()));
  return &operators_[pool.operators[drawn - pool.running_weights.begin()]];
}

}  // namespace cct::fuzz
