#pragma once

#include <map>

#include "checks/reference/observation.h"
#include "checks/torchscript/graph.h"

namespace cct {

// Every value of one run of a graph.
struct GraphValues {
  std::vector<GraphStep> steps{};
  std::vector<std::string> outputs{};  // The names of the values that the graph returns.
  // The values as they were made, and their gradients under `gradient_name`. Those of the inputs
  // have only gradients.
  std::map<std::string, at::Tensor> tensors{};

  at::Tensor find(const std::string& name) const;
  // Null for an input. For a value in a fusion group, its own node and not the group.
  const GraphStep* producer(const std::string& value) const;
  std::vector<const GraphStep*> consumers(const std::string& value) const;
  NamedTensors named() const;
};

// Ways to keep an error from spreading. The recording has what a value was before they changed it.
struct Corrections {
  std::function<void(const GraphStep&, const Tensors& inputs, Tensors& outputs)> values{};
  // The gradient to go on with, or an undefined one to leave it.
  std::function<at::Tensor(const std::string& value, const at::Tensor& gradient)> gradients{};
};

// Runs the graph on the execution's sample. Throws `RunError`.
GraphValues record_graph(Execution& execution, const GraphPtr& graph,
                         const Corrections& corrections = {});

// The node at which running the graph throws, if it does.
std::optional<GraphStep> throwing_step(Execution& execution, const GraphPtr& graph);

}  // namespace cct
