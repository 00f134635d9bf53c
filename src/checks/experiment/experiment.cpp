// The experiments of one step: the forward, and the forward on primals that carry tangents.
#include "checks/experiment/experiment.h"

#include "exec/derivatives.h"

namespace cct {
namespace {

class ForwardExperiment final : public Experiment {
 public:
  using Experiment::Experiment;

  std::variant<Step, Obstacle> plan(size_t /*step*/) override {
    return Step{"forward", execution_.slots()};
  }

  Tensors run(size_t /*step*/, Tensors tensors) override {
    return execution_.call(std::move(tensors)).tensors;
  }
};

class TangentExperiment final : public Experiment {
 public:
  using Experiment::Experiment;

  std::variant<Step, Obstacle> plan(size_t /*step*/) override {
    const std::vector<Slot>& primals = execution_.slots();
    Step step{"forward_ad", primals, primals.size()};
    Random random(derive_seed(execution_.setup().seed, step.phase));
    for (const Slot& primal : primals) {
      if (!primal.tensor.requires_grad()) continue;
      if (primal.tensor.layout() != at::kStrided) {
        return Obstacle{.reason = "LibTorch's forward AD takes only strided tensors"};
      }
      Slot& tangent = step.slots.emplace_back(primal);
      tangent.name = "tangent_" + primal.name;
      // A copy would be wrapped if either is, and two of the four permutations would be lost.
      tangent.tensor = tangent_for(primal.tensor, random);
    }
    if (step.slots.size() == primals.size()) return Obstacle{.reason = "no input requires grad"};
    return step;
  }

  Tensors run(size_t /*step*/, Tensors tensors) override {
    const std::vector<Slot>& primals = execution_.slots();
    Tensors tangents(primals.size());
    for (size_t i = 0, next = primals.size(); i < primals.size(); ++i) {
      if (primals[i].tensor.requires_grad()) tangents[i] = std::move(tensors[next++]);
    }
    tensors.resize(primals.size());
    const auto call = [this](Tensors duals) { return execution_.call(std::move(duals)).tensors; };
    auto [observed, derivatives] = jvp(call, std::move(tensors), tangents);
    std::ranges::move(derivatives, std::back_inserter(observed));
    return std::move(observed);
  }

  std::vector<std::string> names(size_t step) const override {
    std::vector<std::string> names = Experiment::names(step);
    for (const std::string& name : Experiment::names(step)) names.push_back("tangent of " + name);
    return names;
  }
};

}  // namespace

std::vector<std::string> Experiment::names(size_t /*step*/) const {
  std::vector<std::string> names = execution_.output_names();
  for (const Slot& slot : execution_.slots()) names.push_back(slot.name);
  return names;
}

std::unique_ptr<Experiment> make_experiment(ExperimentKind kind, Execution& execution) {
  if (kind == ExperimentKind::Operator) return std::make_unique<ForwardExperiment>(execution);
  if (kind == ExperimentKind::ForwardAd) return std::make_unique<TangentExperiment>(execution);
  return make_gradient_experiment(execution, kind == ExperimentKind::Backward ? 1 : 2);
}

}  // namespace cct
