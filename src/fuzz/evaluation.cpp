#include "fuzz/evaluation.h"

#include <ATen/ops/ones_like.h>

#include <algorithm>
#include <ranges>

#include "base/random.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "exec/derivatives.h"
#include "sample/dice.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

bool share_memory(const at::Tensor& a, const at::Tensor& b) {
  return a.defined() && b.defined() && a.has_storage() && b.has_storage() && a.is_alias_of(b);
}

bool may_overlap_itself(const at::Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> strides_and_sizes;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1) strides_and_sizes.emplace_back(tensor.stride(dim), tensor.size(dim));
  }
  std::ranges::sort(strides_and_sizes);
  int64_t reach = 0;
  for (const auto& [stride, size] : strides_and_sizes) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

// A composite may ignore an operand, or read only its sizes, and its result is then plain.
bool wraps_with_every_operand(const c10::OperatorHandle& op) {
  return !is_users(op.operator_name().name) &&
         !op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
}

enum class Backward : uint8_t { Runs, FindsOverwrite, FailsOtherwise };

// Whether the call goes past the end of a buffer. What follows cannot be repeated, and may hit a
// later program, so no program makes such a call.
bool is_known_to_overrun(const c10::OperatorHandle& op, c10::ArrayRef<at::Tensor> operands) {
  const std::string& name = op.operator_name().name;
  const at::Tensor& self = operands.front();
  if (name == "aten::pdist") return self.numel() == 0;
  if (is_attention(op)) return operands.at(1).size(-2) != operands.at(2).size(-2);
  if (name == "aten::median" || name == "aten::nanmedian") {
    return std::ranges::count(self.strides(), 0) > 0;
  }
  return false;
}

Backward try_backward(c10::ArrayRef<at::Tensor> outputs, const Tensors& inputs) {
  try {
    vjp(outputs, inputs, [&](size_t i) { return at::ones_like(outputs[i]); });
    return Backward::Runs;
  } catch (const std::exception& error) {
    return says(message_of(error), TorchError::WriteBreaksBackward) ? Backward::FindsOverwrite
                                                                    : Backward::FailsOtherwise;
  }
}

}  // namespace

void Evaluation::catch_up(const Program& program) {
  while (leaves_.size() < program.leaves.size()) {
    const Leaf& leaf = program.leaves[leaves_.size()];
    InputSet itself;
    itself[leaves_.size() % itself.size()] = leaf.is_input;
    leaves_.push_back({leaf.tensor, itself, itself, /*pins_memory=*/true});
  }
  while (results_.size() < program.nodes.size()) run(program.nodes[results_.size()]);
}

void Evaluation::cut_back_to(const Program& program) {
  leaves_.resize(std::min(leaves_.size(), program.leaves.size()));
  results_.resize(std::min(results_.size(), program.nodes.size()));
}

const Evaluation::Fact& Evaluation::fact(Value value) const {
  return (value.is_leaf() ? leaves_ : results_.at(value.node)).at(value.index);
}

bool Evaluation::any_fact(c10::function_ref<bool(const Fact&)> holds) const {
  const auto holds_for_any = [&](const auto& facts) { return std::ranges::any_of(facts, holds); };
  return holds_for_any(leaves_) || std::ranges::any_of(results_, holds_for_any);
}

void Evaluation::run(const Node& node) {
  Tensors operands;
  for (const Operand& operand : node.operands) {
    if (node.writes()) {
      const Value destination = node.operands.front().value;
      TORCH_CHECK(
          operands.empty() ? can_write_to(destination) : can_write_from(operand.value, destination),
          "the write by ", name_of(node.op), " would be the program's own fault");
    }
    operands.push_back(tensor(operand.value));
  }
  TORCH_CHECK(!is_known_to_overrun(node.op, operands), "the call to ", name_of(node.op),
              " is unsafe");
  std::vector<Fact> facts;
  for (at::Tensor& result : call_node(node, operands)) {
    facts.push_back(describe(std::move(result), node));
  }
  results_.push_back(std::move(facts));
}

Evaluation::Fact Evaluation::describe(at::Tensor result, const Node& node) const {
  Fact described{.tensor = std::move(result)};
  InputSet in_any;
  InputSet in_all = InputSet().set();
  const Fact* base = nullptr;
  for (const Operand& operand : node.operands) {
    const Fact& source = fact(operand.value);
    described.may_wrap |= source.may_wrap;
    in_any |= source.must_wrap;
    in_all &= source.must_wrap;
    if (base == nullptr && share_memory(described.tensor, source.tensor)) base = &source;
  }
  if (base == nullptr) {
    described.must_wrap = wraps_with_every_operand(node.op) ? in_any : in_all;
    return described;
  }
  const bool tracked = described.tensor.is_view() || described.tensor.is_same(base->tensor);
  described.must_wrap = base->must_wrap;
  described.pins_memory = !tracked || !node.op.schema().hasAnyAliasInfo();
  return described;
}

bool Evaluation::can_write_to(Value destination) const {
  const Fact& written = fact(destination);
  const auto forbids = [&](const Fact& other) {
    return other.pins_memory && share_memory(other.tensor, written.tensor);
  };
  return written.must_wrap.any() && !may_overlap_itself(written.tensor) && !any_fact(forbids);
}

bool Evaluation::can_write_from(Value source, Value destination) const {
  return (fact(source).may_wrap & ~fact(destination).must_wrap).none() &&
         !share_memory(tensor(source), tensor(destination));
}

bool Evaluation::kept_saved_tensors() const {
  Tensors inputs;
  for (const Fact& leaf : leaves_) {
    if (leaf.tensor.requires_grad()) inputs.push_back(leaf.tensor);
  }
  Tensors outputs;
  for (const Fact& result : std::views::join(results_)) {
    if (requires_grad(result.tensor)) outputs.push_back(result.tensor);
  }
  const Backward whole = try_backward(outputs, inputs);
  if (whole != Backward::FailsOtherwise) return whole == Backward::Runs;

  // That failure is for the checks to report, but it may have cut the run short of an overwrite.
  return std::ranges::none_of(outputs, [&](const at::Tensor& output) {
    return try_backward(output, inputs) == Backward::FindsOverwrite;
  });
}

bool Evaluation::can_be_widened(const Program& program) const {
  const auto is_narrow = [&](const Fact& value) {
    return value.tensor.defined() && is_inexact(value.tensor) &&
           c10::toRealValueType(value.tensor.scalar_type()) != c10::kDouble;
  };
  const auto main = std::ranges::find_if(
      program.leaves, [&](const Leaf& leaf) { return leaf.is_input && is_inexact(leaf.tensor); });
  return main == program.leaves.end() || is_narrow({.tensor = main->tensor}) ||
         !any_fact(is_narrow);
}

bool is_valid(const Program& program, bool compares_values) {
  if (program.outputs.empty() || std::ranges::none_of(program.leaves, &Leaf::is_input))
    return false;
  try {
    const GeneratorScope generator(program.seed);
    Evaluation evaluation;
    evaluation.catch_up(program);
    const auto is_finite = [&](Value output) {
      return extent_of(evaluation.tensor(output)).has_value();
    };
    return std::ranges::all_of(program.outputs, is_finite) &&
           (!compares_values || evaluation.can_be_widened(program)) &&
           (std::ranges::none_of(program.nodes, &Node::writes) || evaluation.kept_saved_tensors());
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace cct::fuzz
