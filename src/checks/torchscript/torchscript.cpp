// The compilers that trace a model and give the graph to TorchScript.

#include <absl/strings/str_cat.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/passes/shape_analysis.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include "checks/torchscript/graph.h"
#include "checks/torchscript/runtime.h"
#include "compare/closeness.h"
#include "subject/slots.h"

namespace cct {
namespace {

namespace jit = torch::jit;

// The graph executor, with its own autodiff.
class TorchScript : public Compiler {
 public:
  explicit TorchScript(bool fuse) : fuse_(fuse) {}

  std::string name() const override { return fuse_ ? "fused" : "torchscript"; }

  Abilities abilities() const override {
    return {.dynamic_sizes = true, .quick = true, .warmup_runs = kExecutorWarmupRuns};
  }

  Executable compile(const EagerModel& model) const override {
    auto settings = std::make_shared<JitSettings>(fuse_);
    return [settings,
            executor = jit::GraphExecutor(trace(model), "traced")](const Tensors& inputs) mutable {
      Stack stack(inputs.begin(), inputs.end());
      executor.run(stack);
      return stack_tensors(stack);
    };
  }

 private:
  bool fuse_;
};

// A module whose attributes are the model's state, and whose `forward` returns a tuple.
jit::Module traced_module(const EagerModel& model) {
  const Tensors state = copy_tensors(c10::ArrayRef(model.inputs).slice(model.first_state));
  const GraphPtr graph = trace(model);
  jit::EraseShapeInformation(graph);

  jit::Module module("Traced");
  module.register_attribute("training", c10::BoolType::get(), false);
  jit::Value* self = graph->insertInput(0, "self")->setType(module.type());
  graph->setInsertPoint(*graph->nodes().begin());
  for (size_t i = 0; i < state.size(); ++i) {
    if (!identical(state[i], model.inputs[model.first_state + i])) {
      throw Unsupported(absl::StrCat("it writes ", model.input_names[model.first_state + i],
                                     ", which freezing makes a constant"));
    }
    const std::string attribute = absl::StrCat("state_", i);
    module.register_buffer(attribute, state[i]);
    const size_t position = 1 + model.first_state;
    graph->inputs()[position]->replaceAllUsesWith(graph->insertGetAttr(self, attribute));
    graph->eraseInput(position);
  }
  graph->setInsertPoint(graph->block());
  jit::Value* tuple = graph->insertNode(graph->createTuple(graph->outputs()))->output();
  while (!graph->outputs().empty()) graph->eraseOutput(0);
  graph->registerOutput(tuple);

  const c10::QualifiedName name(module.type()->name().value_or("Traced"), "forward");
  module.type()->addMethod(module._ivalue()->compilation_unit()->create_function(name, graph));
  return module;
}

// `torch::jit::freeze`, and then perhaps `optimize_for_inference`.
class Frozen : public Compiler {
 public:
  explicit Frozen(bool optimize) : optimize_(optimize) {}

  std::string name() const override { return optimize_ ? "optimized" : "frozen"; }

  Abilities abilities() const override {
    return {.gradients = false, .dynamic_sizes = true, .quick = true, .warmup_runs = 1};
  }

  Executable compile(const EagerModel& model) const override {
    auto settings = std::make_shared<JitSettings>(/*fuse=*/false);
    jit::Module frozen = jit::freeze(traced_module(model));
    if (optimize_) frozen = jit::optimize_for_inference(frozen);
    return [settings, frozen, count = model.first_state](const Tensors& inputs) mutable {
      const auto arguments = c10::ArrayRef(inputs).slice(0, count);
      const c10::IValue outputs = frozen.forward(Stack(arguments.begin(), arguments.end()));
      return stack_tensors(outputs.toTupleRef().elements().asArrayRef());
    };
  }

 private:
  bool optimize_;
};

const bool compilers_registered =
    register_compiler(std::make_unique<TorchScript>(/*fuse=*/false)) &&
    register_compiler(std::make_unique<TorchScript>(/*fuse=*/true)) &&
    register_compiler(std::make_unique<Frozen>(/*optimize=*/false)) &&
    register_compiler(std::make_unique<Frozen>(/*optimize=*/true));

}  // namespace
}  // namespace cct
