// Reverse mode: the forward, and then one backward for each order of derivative.
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <numeric>

#include "base/graph.h"
#include "checks/experiment/experiment.h"
#include "exec/absence.h"
#include "exec/derivatives.h"

namespace cct {
namespace {

using torch::autograd::Node;

bool lacks_autograd_kernel(const Tensors& outputs) {
  return std::ranges::any_of(nodes_behind(outputs),
                             [](const Node* node) { return is_autograd_fallback(*node); });
}

class GradientExperiment final : public Experiment {
 public:
  GradientExperiment(Execution& execution, size_t order)
      : Experiment(execution), levels_(order + 1) {}

  size_t step_count() const override { return levels_.size(); }

  std::variant<Step, Obstacle> plan(size_t step) override {
    return step == 0 ? plan_forward() : plan_backward(step);
  }

  Tensors run(size_t step, Tensors tensors) override {
    return step == 0 ? run_forward(std::move(tensors)) : run_backward(step, std::move(tensors));
  }

  std::vector<std::string> names(size_t step) const override {
    if (step == 0) return Experiment::names(0);
    std::vector<std::string> names;
    for (const std::string& leaf : levels_[step - 1].leaf_names) {
      names.push_back(absl::StrCat(step == 1 ? "" : "second-order ", "gradient of ", leaf));
    }
    return names;
  }

 private:
  // What one step leaves for the next to differentiate.
  struct Level {
    Tensors produced;
    std::vector<size_t> differentiated;  // Those of `produced` that get a gradient.
    Tensors leaves;
    std::vector<std::string> leaf_names;
  };

  std::variant<Step, Obstacle> plan_forward() {
    for (const Slot& slot : execution_.slots()) {
      if (slot.tensor.requires_grad()) levels_[0].leaf_names.push_back(slot.name);
    }
    if (levels_[0].leaf_names.empty()) return Obstacle{.reason = "no input requires grad"};
    return Step{"forward", execution_.slots()};
  }

  std::variant<Step, Obstacle> plan_backward(size_t step) {
    Level& before = levels_[step - 1];
    const std::vector<std::string> produced_names =
        step == 1 ? Experiment::names(0) : levels_[0].leaf_names;
    std::vector<size_t> candidates(before.produced.size());
    std::iota(candidates.begin(), candidates.end(), 0);
    if (step == 1) candidates = execution_.results_of(forward_);

    Step planned{.phase = step == 1 ? "backward" : "double_backward"};
    Random random(derive_seed(execution_.setup().seed, planned.phase));
    Tensors outputs;
    levels_[step].leaf_names = before.leaf_names;
    for (const size_t i : candidates) {
      const at::Tensor& output = before.produced[i];
      if (!requires_grad(output)) continue;
      before.differentiated.push_back(i);
      outputs.push_back(output);
      planned.slots.push_back(
          {.name = absl::StrCat(step == 1 ? "grad_" : "grad_grad_", produced_names[i]),
           .tensor = random.direction(output)});
      // An operator such as `tanh_backward` has a `grad_output` of its own.
      std::string& name = planned.slots.back().name;
      if (std::ranges::count(execution_.slots(), name, &Slot::name) > 0) name += "'";
      levels_[step].leaf_names.push_back(name);
    }
    if (outputs.empty()) {
      return Obstacle{.reason =
                          step == 1 ? "no output requires grad" : "no gradient requires grad"};
    }
    if (const std::optional<std::string> absence = absence_declared_behind(outputs)) {
      return Obstacle{Obstacle::Kind::NoSuchDerivative, "no such derivative: " + *absence};
    }
    if (lacks_autograd_kernel(outputs))
      return Obstacle{Obstacle::Kind::NoAutogradKernel, planned.phase};
    planned.gradient_of = before.differentiated;
    return planned;
  }

  Tensors run_forward(Tensors tensors) {
    Level& level = levels_[0];
    level.leaves = execution_.require_grad(tensors);
    std::erase_if(level.leaves, [](const at::Tensor& leaf) { return !leaf.defined(); });
    forward_ = execution_.call(std::move(tensors));
    return level.produced = forward_.tensors;
  }

  Tensors run_backward(size_t step, Tensors gradients) {
    const Level& before = levels_[step - 1];
    Level& level = levels_[step];
    const bool create_graph = step + 1 < levels_.size();
    if (create_graph) {
      level.leaves = before.leaves;
      for (at::Tensor& gradient : gradients) level.leaves.push_back(gradient.requires_grad_());
    }

    // An output that requires grad in the plain run alone shows as a gradient that differs.
    Tensors outputs;
    for (const size_t i : before.differentiated) outputs.push_back(before.produced[i]);
    const auto cotangent = [&](size_t i) { return std::move(gradients[i]); };
    execution_.resume(
        [&] { level.produced = vjp(outputs, before.leaves, cotangent, create_graph); });
    return level.produced;
  }

  Effects forward_;
  std::vector<Level> levels_;
};

}  // namespace

std::unique_ptr<Experiment> make_gradient_experiment(Execution& execution, size_t order) {
  return std::make_unique<GradientExperiment>(execution, order);
}

}  // namespace cct
