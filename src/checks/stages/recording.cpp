#include "checks/stages/recording.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace cct {
namespace {

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

class ValueCollector : public GraphObserver {
 public:
  explicit ValueCollector(const Corrections& corrections) : corrections_(&corrections) {}

  void after(const GraphStep& step, const Tensors& inputs, Tensors& outputs) override {
    recording_.steps.push_back(step);
    for (size_t i = 0; i < outputs.size(); ++i) {
      // A copy, because a later node may write it.
      if (outputs[i].defined()) recording_.tensors[step.outputs[i]] = outputs[i].detach().clone();
    }
    if (corrections_->values) corrections_->values(step, inputs, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) watch_gradient(step.outputs[i], outputs[i]);
  }

  GraphValues run(Execution& execution, const GraphPtr& graph) {
    const Observation seen = observe(execution, [&](const Tensors& slots) {
      const NamedTensors outputs = evaluate(graph, named_slots(execution, slots), *this);
      for (const NamedTensor& output : outputs) recording_.outputs.push_back(output.name);
      return named_outputs(execution, tensors_of(outputs));
    });
    for (const auto& [name, gradient] : seen.gradients) recording_.tensors[name] = gradient;
    return std::move(recording_);
  }

 private:
  void watch_gradient(const std::string& value, const at::Tensor& tensor) {
    if (!tensor.defined() || !tensor.requires_grad() || tensor.is_leaf()) return;
    tensor.register_hook([this, value](const at::Tensor& gradient) {
      if (!gradient.defined()) return at::Tensor();
      recording_.tensors[gradient_name(value)] = gradient.clone();
      return corrections_->gradients ? corrections_->gradients(value, gradient) : at::Tensor();
    });
  }

  const Corrections* corrections_;
  GraphValues recording_;
};

struct Progress : GraphObserver {
  void before(const GraphStep& step, const Tensors& /*inputs*/,
              const Executable& /*alone*/) override {
    running = step;
  }
  void after(const GraphStep& /*step*/, const Tensors& /*inputs*/, Tensors& /*outputs*/) override {
    running.reset();
  }

  std::optional<GraphStep> running{};
};

}  // namespace

at::Tensor GraphValues::find(const std::string& name) const {
  const auto found = tensors.find(name);
  return found == tensors.end() ? at::Tensor() : found->second;
}

const GraphStep* GraphValues::producer(const std::string& value) const {
  const auto found =
      std::ranges::find_if(steps, [&](const GraphStep& step) { return has(step.outputs, value); });
  return found == steps.end() ? nullptr : &*found;
}

std::vector<const GraphStep*> GraphValues::consumers(const std::string& value) const {
  std::vector<const GraphStep*> found;
  for (const GraphStep& step : steps) {
    if (has(step.inputs, value)) found.push_back(&step);
  }
  return found;
}

NamedTensors GraphValues::named() const {
  NamedTensors all;
  for (const auto& [name, tensor] : tensors) all.push_back({name, tensor});
  return all;
}

GraphValues record_graph(Execution& execution, const GraphPtr& graph,
                         const Corrections& corrections) {
  return ValueCollector(corrections).run(execution, graph);
}

std::optional<GraphStep> throwing_step(Execution& execution, const GraphPtr& graph) {
  Progress progress;
  try {
    evaluate(graph, named_slots(execution, eager_model(execution).inputs), progress);
  } catch (const std::exception&) {
    return progress.running;
  }
  return std::nullopt;
}

}  // namespace cct
