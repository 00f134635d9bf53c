#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <algorithm>

#include "checks/torchscript/graph.h"
#include "checks/torchscript/runtime.h"

namespace cct {
namespace {

namespace jit = torch::jit;

// Whether a node only spells an argument, and so belongs to the nodes that use it.
bool is_operand(const jit::Node& node) {
  return node.kind() == c10::prim::Constant || node.kind() == c10::prim::ListConstruct;
}

// One node as a graph of its own, with its operands and the unpacking of the lists that it makes.
class Excerpt {
 public:
  explicit Excerpt(jit::Node& node) {
    clone(node);
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      const jit::use_list& uses = node.output(i)->uses();
      if (uses.size() != 1 || uses[0].user->kind() != c10::prim::ListUnpack) {
        expose(node.output(i));
        continue;
      }
      clone(*uses[0].user);
      for (jit::Value* element : uses[0].user->outputs()) expose(element);
    }
  }

  const GraphPtr& graph() const { return graph_; }
  // The values of the node's own graph that the excerpt's inputs and outputs stand for.
  const std::vector<jit::Value*>& inputs() const { return inputs_; }
  const std::vector<jit::Value*>& outputs() const { return outputs_; }

 private:
  jit::Node* clone(jit::Node& node) {
    jit::Node* copy = graph_->createClone(&node, [this](jit::Value* v) { return copy_of(v); });
    for (size_t i = 0; i < node.outputs().size(); ++i) copies_[node.output(i)] = copy->output(i);
    return graph_->insertNode(copy);
  }

  jit::Value* copy_of(jit::Value* value) {
    if (copies_.contains(value)) return copies_.at(value);
    if (is_operand(*value->node())) return clone(*value->node())->output();
    inputs_.push_back(value);
    return copies_[value] = graph_->addInput()->setType(value->type());
  }

  void expose(jit::Value* value) {
    outputs_.push_back(value);
    graph_->registerOutput(copies_.at(value));
  }

  GraphPtr graph_ = std::make_shared<jit::Graph>();
  absl::flat_hash_map<jit::Value*, jit::Value*> copies_;
  std::vector<jit::Value*> inputs_;
  std::vector<jit::Value*> outputs_;
};

void infer_type(jit::Value& value, const c10::IValue& content) {
  if (content.isTensor() && content.toTensor().defined()) value.inferTypeFrom(content.toTensor());
}

// A graph of one fusion group, which holds `body` and is compiled for `args`.
GraphPtr fused_alone(const GraphPtr& body, const Stack& args) {
  auto graph = std::make_shared<jit::Graph>();
  jit::Node* group = graph->insertNode(graph->create(c10::prim::TensorExprGroup, 0));
  group->g_(c10::attr::Subgraph, body);
  for (size_t i = 0; i < args.size(); ++i) {
    infer_type(*body->inputs()[i], args[i]);
    group->addInput(graph->addInput()->setType(body->inputs()[i]->type()));
  }
  for (const jit::Value* output : body->outputs()) {
    graph->registerOutput(group->addOutput()->setType(output->type()));
  }
  return graph;
}

Stack run_graph(const GraphPtr& graph, Stack stack) {
  jit::InterpreterState(jit::Code(graph, "node")).run(stack);
  return stack;
}

Tensors tensors_among(const Stack& values) {
  Tensors tensors;
  for (const c10::IValue& value : values) {
    if (value.isTensor()) tensors.push_back(value.toTensor());
  }
  return tensors;
}

Stack with_tensors(Stack values, const Tensors& tensors) {
  auto next = tensors.begin();
  for (c10::IValue& value : values) {
    if (value.isTensor()) value = *next++;
  }
  return values;
}

std::string constant_text(const c10::IValue& value) {
  if (value.isTensorList()) return absl::StrCat(value.toListRef().size(), " constants");
  if (!value.isTensor()) return c10::str(value);
  const at::Tensor& tensor = value.toTensor();
  if (!tensor.defined()) return "None";
  return tensor.dim() == 0 ? c10::str(tensor.item()) : c10::str("constant", tensor.sizes());
}

class Evaluator {
 public:
  Evaluator(GraphObserver& observer, bool specialize)
      : observer_(&observer), specialize_(specialize) {}

  std::vector<NamedTensor> run(jit::Graph& graph, const std::vector<NamedTensor>& inputs) {
    TORCH_CHECK(graph.inputs().size() == inputs.size(), "the graph takes ", graph.inputs().size(),
                " inputs, and the model has ", inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      bind(graph.inputs()[i], {inputs[i].tensor, inputs[i].name});
    }
    run_block(*graph.block(), /*fused=*/false);
    std::vector<NamedTensor> outputs;
    for (jit::Value* output : graph.outputs()) {
      const Binding binding = lookup(output);
      outputs.push_back({binding.name, stack_tensors(binding.value).front()});
    }
    return outputs;
  }

 private:
  struct Binding {
    c10::IValue value{};
    std::string name{};
  };

  void bind(jit::Value* value, Binding binding) {
    if (specialize_) infer_type(*value, binding.value);
    bindings_[value] = std::move(binding);
  }

  Binding lookup(jit::Value* value) const {
    if (bindings_.contains(value)) return bindings_.at(value);
    const c10::IValue constant = jit::toIValue(value).value_or(c10::IValue());
    return {constant, constant_text(constant)};
  }

  Stack values_of(at::ArrayRef<jit::Value*> values) const {
    Stack stack;
    for (jit::Value* value : values) stack.push_back(lookup(value).value);
    return stack;
  }

  void pass_on(at::ArrayRef<jit::Value*> from, at::ArrayRef<jit::Value*> to) {
    for (size_t i = 0; i < from.size(); ++i) bind(to[i], lookup(from[i]));
  }

  std::string argument_text(jit::Value* value) const {
    if (value->node()->kind() != c10::prim::ListConstruct) return lookup(value).name;
    return absl::StrCat("[", arguments_text(*value->node()), "]");
  }

  std::string arguments_text(jit::Node& node) const {
    std::vector<std::string> arguments;
    for (jit::Value* input : node.inputs()) arguments.push_back(argument_text(input));
    return absl::StrJoin(arguments, ", ");
  }

  std::string name_for(const jit::Value& value) {
    if (value.hasDebugName()) return value.debugNameBase();
    return absl::StrCat("new.", ++unnamed_);
  }

  void run_block(jit::Block& block, bool fused) {
    for (jit::Node* node : block.nodes()) {
      const bool unpacked = node->kind() == c10::prim::ListUnpack && !node->outputs().empty() &&
                            bindings_.contains(node->output(0));
      if (is_operand(*node) || unpacked) continue;
      if (node->kind() == c10::prim::If) {
        jit::Block& taken = *node->blocks()[lookup(node->input()).value.toBool() ? 0 : 1];
        run_block(taken, fused);
        pass_on(taken.outputs(), node->outputs());
      } else if (node->kind() == c10::prim::TypeCheck) {
        run_guard(*node);
      } else if (node->kind() == c10::prim::TensorExprGroup) {
        run_fusion_group(*node);
      } else {
        const Excerpt excerpt(*node);
        std::vector<std::string> names;
        for (const jit::Value* output : excerpt.outputs()) names.push_back(name_for(*output));
        run_step(*node, excerpt, names, fused);
      }
    }
  }

  void run_guard(jit::Node& guard) {
    const Excerpt excerpt(guard);
    pass_on(guard.inputs(), guard.outputs());
    bind(guard.outputs().back(), {run_graph(excerpt.graph(), values_of(excerpt.inputs())).back()});
  }

  // The whole group has the last word, unless the observer stepped in: it cannot do so there.
  void run_fusion_group(jit::Node& group) {
    jit::Graph& body = *group.g(c10::attr::Subgraph);
    const int64_t replaced_before = replaced_;
    pass_on(group.inputs(), body.inputs());
    run_block(*body.block(), /*fused=*/true);
    pass_on(body.outputs(), group.outputs());
    if (replaced_ != replaced_before) return;
    std::vector<std::string> names;
    for (jit::Value* output : group.outputs()) names.push_back(lookup(output).name);
    run_step(group, Excerpt(group), names, /*fused=*/false);
  }

  GraphStep describe(jit::Node& node, const Excerpt& excerpt,
                     const std::vector<std::string>& names) const {
    GraphStep step{.op = node.kind().toQualString()};
    step.text =
        absl::StrCat(absl::StrJoin(names, ", "), " = ", step.op, "(", arguments_text(node), ")");
    for (jit::Value* input : excerpt.inputs()) {
      if (lookup(input).value.isTensor()) step.inputs.push_back(lookup(input).name);
    }
    return step;
  }

  void run_step(jit::Node& node, const Excerpt& excerpt, const std::vector<std::string>& names,
                bool fused) {
    const Stack args = values_of(excerpt.inputs());
    const GraphPtr graph = fused ? fused_alone(excerpt.graph(), args) : excerpt.graph();
    const Tensors inputs = tensors_among(args);
    GraphStep step = describe(node, excerpt, names);
    observer_->before(step, inputs, [&](const Tensors& others) {
      return tensors_among(run_graph(graph, with_tensors(args, others)));
    });
    Stack results = run_graph(graph, args);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].isTensor()) step.outputs.push_back(names[i]);
    }
    const Tensors computed = tensors_among(results);
    Tensors outputs = computed;
    observer_->after(step, inputs, outputs);
    if (!std::ranges::equal(outputs, computed, &at::Tensor::is_same)) ++replaced_;
    results = with_tensors(std::move(results), outputs);
    for (size_t i = 0; i < results.size(); ++i) bind(excerpt.outputs()[i], {results[i], names[i]});
  }

  GraphObserver* observer_;
  bool specialize_;
  absl::flat_hash_map<jit::Value*, Binding> bindings_;
  int64_t unnamed_ = 0;
  int64_t replaced_ = 0;
};

}  // namespace

std::vector<NamedTensor> evaluate(const GraphPtr& graph, const std::vector<NamedTensor>& inputs,
                                  GraphObserver& observer) {
  const JitSettings settings(/*fuse=*/true);
  return Evaluator(observer, /*specialize=*/false).run(*graph, inputs);
}

void specialize_types(const GraphPtr& graph, const Tensors& inputs) {
  const JitSettings settings(/*fuse=*/true);
  std::vector<NamedTensor> named;
  for (const at::Tensor& input : inputs) named.push_back({"", input});
  GraphObserver nobody;
  Evaluator(nobody, /*specialize=*/true).run(*graph, named);
}

}  // namespace cct
