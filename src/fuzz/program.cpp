#include "fuzz/program.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "exec/device.h"
#include "subject/operators.h"
#include "subject/resizable.h"
#include "subject/revalued.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

bool is_double_precision(c10::ScalarType dtype) {
  return c10::toRealValueType(dtype) == c10::kDouble;
}

// Makes the node's dtype and device arguments follow the tensors that it will be given.
void retarget(Node& node, c10::Device device, bool widen) {
  const std::vector<c10::Argument>& parameters = node.op.schema().arguments();
  for (size_t i = 0; i < node.args.size(); ++i) {
    c10::IValue& arg = node.args[i];
    c10::TypePtr type = parameters[i].real_type();
    if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
    if (arg.isDevice() || (arg.isNone() && parameters[i].name() == "device")) {
      arg = device;
    } else if (widen && arg.isInt() && type->kind() == c10::ScalarTypeType::Kind) {
      if (c10::isFloatingType(arg.toScalarType())) arg = c10::kDouble;
      if (c10::isComplexType(arg.toScalarType())) arg = c10::kComplexDouble;
    }
  }
}

class ProgramInstance : public Instance {
 public:
  ProgramInstance(std::shared_ptr<const Program> program, OperandEdit edit)
      : program_(std::move(program)), edit_(std::move(edit)) {}

  Stack call(Stack args, c10::ArrayRef<at::Tensor> /*state*/) override {
    Tensors leaves;
    size_t next_input = 0;
    for (const Leaf& leaf : program_->leaves) {
      leaves.push_back(leaf.is_input ? args.at(next_input++).toTensor() : leaf.tensor);
    }

    std::vector<Tensors> results;
    const auto look_up = [&](Value value) -> const at::Tensor& {
      const Tensors& tensors = value.is_leaf() ? leaves : results[value.node];
      TORCH_CHECK(value.index < tensors.size(), "the program uses ", value_name(*program_, value),
                  ", which its operator did not return");
      return tensors[value.index];
    };
    Tensors operands;
    for (const Node& node : program_->nodes) {
      operands.clear();
      for (const Operand& operand : node.operands) {
        const at::Tensor& tensor = look_up(operand.value);
        const bool strayed = tensor.defined() && !tensor.is_cpu() &&
                             stays_on_cpu(node.op.schema(), operand.argument);
        operands.push_back(strayed ? tensor.cpu() : tensor);
      }
      if (edit_) edit_(results.size(), operands);
      results.push_back(call_node(node, operands));
    }

    Stack outputs;
    for (const Value output : program_->outputs) outputs.emplace_back(look_up(output));
    return outputs;
  }

 private:
  std::shared_ptr<const Program> program_;
  OperandEdit edit_;
};

class ProgramSubject : public Subject, public Revalued {
 public:
  ProgramSubject(Program program, OperandEdit edit, std::vector<Sample> revalued)
      : program_(std::make_shared<const Program>(std::move(program))),
        edit_(std::move(edit)),
        revalued_(std::move(revalued)),
        dtype_(main_dtype(program_sample(*program_))) {}

  std::string name() const override { return program_name(program_->seed); }

  std::vector<Sample> revalued() const override { return revalued_; }

  bool may_be_random() const override {
    return std::ranges::any_of(program_->nodes, cct::may_be_random, &Node::op);
  }

  std::string argument_name(size_t index) const override {
    for (size_t i = 0; i < program_->leaves.size(); ++i) {
      if (program_->leaves[i].is_input && index-- == 0) return value_name(*program_, {.index = i});
    }
    return "";
  }

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    const bool widen = is_double_precision(dtype) && !is_double_precision(dtype_);
    if (device.is_cpu() && !widen) return std::make_unique<ProgramInstance>(program_, edit_);

    auto moved = std::make_shared<Program>(*program_);
    for (Leaf& leaf : moved->leaves) {
      if (!leaf.is_input) leaf.tensor = (widen ? widening()(leaf.tensor) : leaf.tensor).to(device);
    }
    for (Node& node : moved->nodes) retarget(node, device, widen);
    return std::make_unique<ProgramInstance>(std::move(moved), edit_);
  }

 private:
  std::shared_ptr<const Program> program_;
  OperandEdit edit_;
  std::vector<Sample> revalued_;
  c10::ScalarType dtype_;
};

// Keeps `compiled` from guessing at a second input size.
class FixedSizeSubject : public ProgramSubject, public Resizable {
 public:
  using ProgramSubject::ProgramSubject;
  std::optional<Sample> resized(const Sample& /*sample*/) const override { return std::nullopt; }
};

// Removes the items that are not `kept`, and returns the new position of each that is.
template <class T>
std::vector<size_t> keep_only(std::vector<T>& items, const std::vector<bool>& kept) {
  std::vector<size_t> positions;
  std::vector<T> survivors;
  for (size_t i = 0; i < items.size(); ++i) {
    positions.push_back(survivors.size());
    if (kept[i]) survivors.push_back(std::move(items[i]));
  }
  items = std::move(survivors);
  return positions;
}

}  // namespace

Node make_node(std::string_view name, Value self, Stack rest) {
  const absl::StatusOr<c10::OperatorHandle> op = find_operator(name);
  TORCH_INTERNAL_ASSERT(op.ok(), op.status().message());
  rest.insert(rest.begin(), at::Tensor());
  for (const c10::Argument& omitted : c10::ArrayRef(op->schema().arguments()).slice(rest.size())) {
    rest.push_back(omitted.default_value().value_or(c10::IValue()));
  }
  return {.op = *op, .args = std::move(rest), .operands = {{.value = self}}};
}

Stack bind_operands(const Node& node, c10::ArrayRef<at::Tensor> tensors) {
  Stack stack = node.args;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Operand& operand = node.operands[i];
    c10::IValue& arg = stack[operand.argument];
    if (!operand.element) {
      arg = tensors[i];
      continue;
    }
    // Copies of a list share their elements.
    if (arg.isSameIdentity(node.args[operand.argument])) arg = arg.toList().copy();
    arg.toList().set(*operand.element, tensors[i]);
  }
  return stack;
}

Tensors call_node(const Node& node, c10::ArrayRef<at::Tensor> tensors) {
  Stack stack = bind_operands(node, tensors);
  node.op.callBoxed(stack);
  Tensors results;
  for (c10::IValue& result : stack) {
    if (result.isTensor()) {
      results.push_back(std::move(result).toTensor());
    } else if (result.isTensorList()) {
      for (const c10::IValue& element : result.toListRef()) results.push_back(element.toTensor());
    }
  }
  return results;
}

bool is_attention(const c10::OperatorHandle& op) {
  return op.operator_name().name == "aten::scaled_dot_product_attention";
}

std::string program_name(uint64_t seed) { return absl::StrCat("program/", seed); }

std::string value_name(const Program& program, Value value) {
  if (value.is_leaf()) {
    return absl::StrCat(program.leaves[value.index].is_input ? "x" : "c", value.index);
  }
  return value.index == 0 ? absl::StrCat("v", value.node)
                          : absl::StrCat("v", value.node, "_", value.index);
}

std::vector<std::string> operators_of(const Program& program) {
  std::vector<std::string> names;
  names.reserve(program.nodes.size());
  for (const Node& node : program.nodes) names.push_back(name_of(node.op));
  return names;
}

void for_each_use(Program& program, const std::function<void(Value&)>& visit) {
  for (Node& node : program.nodes) {
    for (Operand& operand : node.operands) visit(operand.value);
  }
  std::ranges::for_each(program.outputs, visit);
}

Program pruned(Program program) {
  std::vector<bool> live_nodes(program.nodes.size());
  std::vector<bool> live_leaves(program.leaves.size());
  const auto keep = [&](Value value) {
    (value.is_leaf() ? live_leaves[value.index] : live_nodes[value.node]) = true;
  };
  std::ranges::for_each(program.outputs, keep);
  for (size_t i = program.nodes.size(); i-- > 0;) {
    if (program.nodes[i].writes()) live_nodes[i] = true;
    if (!live_nodes[i]) continue;
    for (const Operand& operand : program.nodes[i].operands) keep(operand.value);
  }

  const std::vector<size_t> nodes = keep_only(program.nodes, live_nodes);
  const std::vector<size_t> leaves = keep_only(program.leaves, live_leaves);
  for_each_use(program, [&](Value& value) {
    if (value.is_leaf()) {
      value.index = leaves[value.index];
    } else {
      value.node = nodes[value.node];
    }
  });
  return program;
}

SubjectPtr program_subject(Program program, OperandEdit edit, std::vector<Sample> revalued) {
  const auto needs_its_sizes = [](const Node& node) {
    return node.operands.size() > kMaxOperandsToResize || is_attention(node.op);
  };
  if (std::ranges::any_of(program.nodes, needs_its_sizes)) {
    return std::make_shared<FixedSizeSubject>(std::move(program), std::move(edit),
                                              std::move(revalued));
  }
  return std::make_shared<ProgramSubject>(std::move(program), std::move(edit), std::move(revalued));
}

Sample program_sample(const Program& program) {
  Sample sample{.nonsmooth = program.nonsmooth};
  for (const Leaf& leaf : program.leaves) {
    if (leaf.is_input) sample.args.emplace_back(leaf.tensor);
  }
  return sample;
}

}  // namespace cct::fuzz
