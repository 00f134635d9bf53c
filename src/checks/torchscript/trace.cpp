#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>

#include <algorithm>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/torchscript/graph.h"
#include "compare/closeness.h"

namespace cct {
namespace {

namespace jit = torch::jit;

using NodeStacks = absl::flat_hash_map<const jit::Node*, RawStack>;
thread_local NodeStacks* node_stacks = nullptr;

void record_node_stack(jit::Node* node) {
  if (node_stacks != nullptr && !node->kind().is_prim()) (*node_stacks)[node] = capture_stack();
}

// The tracer records some calls with arguments that fit none of the operator's schemas.
std::string unknown_form(std::string_view op) {
  return absl::StrCat("the tracer records ", op, " in a form that TorchScript has no operator for");
}

void require_known_operators(const jit::Graph& graph) {
  for (const jit::Node* node : graph.nodes()) {
    TORCH_CHECK(node->kind().is_prim() || node->maybeOperator() != nullptr,
                unknown_form(node->kind().toQualString()));
  }
}

// The tracer only warns when it leaves a call out of the graph.
class TracerWarnings : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override {
    dropped_resize_ |= absl::StrContains(warning.msg(), jit::tracer::WARN_RESIZE);
  }
  bool dropped_resize() const { return dropped_resize_; }

 private:
  bool dropped_resize_ = false;
};

GraphPtr run_tracer(const EagerModel& model) {
  TracerWarnings warnings;
  const c10::WarningUtils::WarningHandlerGuard listening(&warnings);
  const auto call = [&](const Stack& stack) {
    jit::tracer::getTracingState()->warn = true;
    Tensors inputs;
    for (const c10::IValue& input : stack) inputs.push_back(input.toTensor());
    const Tensors outputs = model.call(inputs);
    return Stack(outputs.begin(), outputs.end());
  };
  const auto unnamed = [](const at::Tensor& /*tensor*/) { return std::string(); };
  const Stack inputs(model.inputs.begin(), model.inputs.end());
  GraphPtr graph = jit::tracer::trace(inputs, call, unnamed, /*strict=*/false).first->graph;
  TORCH_CHECK(!warnings.dropped_resize(), "the tracer does not record its resize");
  return graph;
}

// The tracer's messages go on to print whole tensors.
std::string tracer_complaint(const std::exception& error) {
  std::string message = message_of(error);
  if (says(message, TorchError::UntracedOutput)) {
    return "an output comes from a call that the tracer does not record";
  }
  if (says(message, TorchError::TracedConstantRequiresGrad)) {
    return "it captures a tensor that requires grad; make that an argument or a parameter";
  }
  if (const auto op = operator_unknown_to_tracer(message)) return unknown_form(*op);
  return message;
}

bool same_constant(const jit::Node& a, const jit::Node& b) {
  const std::optional<c10::IValue> x = jit::toIValue(a.output());
  const std::optional<c10::IValue> y = jit::toIValue(b.output());
  if (!x || !y || x->isTensor() != y->isTensor()) return false;
  return x->isTensor() ? identical(x->toTensor(), y->toTensor()) : *x == *y;
}

bool same_values(at::ArrayRef<const jit::Value*> a, at::ArrayRef<const jit::Value*> b) {
  return std::ranges::equal(a, b, {}, &jit::Value::unique, &jit::Value::unique);
}

// The tensors that a node makes, which for a list are those that are unpacked from it.
std::vector<jit::Value*> tensors_made_by(jit::Node& node) {
  std::vector<jit::Value*> tensors;
  for (jit::Value* output : node.outputs()) {
    if (output->type()->cast<c10::TensorType>()) tensors.push_back(output);
    for (const jit::Use& use : output->uses()) {
      if (use.user->kind() != c10::prim::ListUnpack) continue;
      tensors.insert(tensors.end(), use.user->outputs().begin(), use.user->outputs().end());
    }
  }
  return tensors;
}

}  // namespace

GraphPtr trace(const EagerModel& model) {
  try {
    GraphPtr graph = run_tracer(model);
    require_known_operators(*graph);
    return graph;
  } catch (const std::exception& error) {
    throw Unsupported(absl::StrCat("it cannot be traced: ", tracer_complaint(error)));
  }
}

NamedTrace trace_with_names(const EagerModel& model, bool with_sources) {
  NodeStacks stacks;
  if (with_sources) {
    jit::tracer::setRecordSourceLocation(record_node_stack);
    node_stacks = &stacks;
  }
  const absl::Cleanup stop_recording = [] { node_stacks = nullptr; };
  const StackBase base;
  NamedTrace named{.graph = trace(model)};
  int count = 0;
  for (jit::Node* node : named.graph->nodes()) {
    if (node->kind().is_prim()) continue;
    const std::string stem =
        absl::StrCat(absl::StripSuffix(node->kind().toUnqualString(), "_"), "_", ++count);
    const std::vector<jit::Value*> tensors = tensors_made_by(*node);
    for (size_t i = 0; i < tensors.size(); ++i) {
      tensors[i]->setDebugName(tensors.size() == 1 ? stem : absl::StrCat(stem, "_", i));
      if (stacks.contains(node)) named.sources[tensors[i]->debugName()] = stacks[node];
    }
  }
  return named;
}

std::vector<Frame> source_of(const NamedTrace& traced, const GraphStep& step) {
  if (step.outputs.empty() || !traced.sources.contains(step.outputs.front())) return {};
  std::vector<Frame> frames = resolve_stack(traced.sources.at(step.outputs.front()));
  std::erase_if(frames, [](const Frame& frame) {
    return frame.function.starts_with("torch::jit::") ||
           frame.function.starts_with("torch::TraceType::");
  });
  return frames;
}

bool same_computation(const jit::Graph& a, const jit::Graph& b) {
  auto other = b.nodes().begin();
  for (const jit::Node* node : a.nodes()) {
    if (other == b.nodes().end() || node->kind() != other->kind() ||
        !same_values(node->inputs(), other->inputs()) ||
        !same_values(node->outputs(), other->outputs()) ||
        (node->kind() == c10::prim::Constant && !same_constant(*node, **other))) {
      return false;
    }
    ++other;
  }
  return other == b.nodes().end() && same_values(a.outputs(), b.outputs());
}

}  // namespace cct
