#pragma once

// TorchScript graphs, for code that does not include the JIT's slow headers.

#include <cct/compiler.h>

#include <map>

#include "base/stack_trace.h"

namespace torch::jit {
struct Graph;
}  // namespace torch::jit

namespace cct {

using GraphPtr = std::shared_ptr<torch::jit::Graph>;

// The graph of one call, which may write `model.inputs`. Throws `Unsupported` if it has none.
GraphPtr trace(const EagerModel& model);

// A trace whose values have names that last through passes: "mul_3" for the third operator's.
struct NamedTrace {
  GraphPtr graph{};
  std::map<std::string, RawStack> sources{};  // Where each value was computed, if asked for.
};
NamedTrace trace_with_names(const EagerModel& model, bool with_sources);

// Whether two traces differ in nothing but the types of their values.
bool same_computation(const torch::jit::Graph& a, const torch::jit::Graph& b);

// Runs the graph as it stands, with no pass of the executor's.
Tensors interpret(const GraphPtr& graph, const Tensors& inputs);

// One node, as `evaluate` comes to it.
struct GraphStep {
  std::string op{};    // "aten::mul"
  std::string text{};  // "mul_3 = aten::mul(x, 2)"
  // The tensors that it reads, those in lists too, and those that it makes. A value that a pass
  // left without a name gets one that no trace has.
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
};

// Where the traced code made this step's values.
std::vector<Frame> source_of(const NamedTrace& traced, const GraphStep& step);

class GraphObserver {
 public:
  virtual ~GraphObserver() = default;

  // `alone` runs the node on tensors like `inputs`.
  virtual void before(const GraphStep& /*step*/, const Tensors& /*inputs*/,
                      const Executable& /*alone*/) {}
  // May replace `outputs`, for the rest of the graph to use.
  virtual void after(const GraphStep& /*step*/, const Tensors& /*inputs*/, Tensors& /*outputs*/) {}
};

// Runs the graph node by node, and returns its outputs under the names of their values. The nodes
// of a fusion group are each fused alone, before the group runs whole.
std::vector<NamedTensor> evaluate(const GraphPtr& graph, const std::vector<NamedTensor>& inputs,
                                  GraphObserver& observer);

// Gives each value the type that it has on these inputs, as a profiling run would.
void specialize_types(const GraphPtr& graph, const Tensors& inputs);

}  // namespace cct
