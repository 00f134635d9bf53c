// Forward mode: one call, on primals that carry tangents.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "check/experiment.h"
#include "core/random.h"

namespace cct {
namespace {

class DualLevel {
 public:
  DualLevel() = default;
  DualLevel(const DualLevel&) = delete;
  DualLevel& operator=(const DualLevel&) = delete;
  ~DualLevel() { torch::autograd::forward_ad::exit_dual_level(index_); }

  uint64_t index() const { return index_; }

 private:
  uint64_t index_ = torch::autograd::forward_ad::enter_dual_level();
};

// Autograd copies a tangent that is laid out otherwise than its primal, and the copy is wrapped if
// either is. Two of the four permutations would be lost.
at::Tensor tangent_for(const at::Tensor& primal, Random& random) {
  if (primal.layout() != at::kStrided) return random.direction(primal);
  const at::Tensor whole = at::empty({0}, primal.options()).set_(primal.storage());
  at::Tensor tangent =
      random.direction(whole).as_strided(primal.sizes(), primal.strides(), primal.storage_offset());
  tangent._set_conj(primal.is_conj());
  tangent._set_neg(primal.is_neg());
  return tangent;
}

class TangentExperiment final : public Experiment {
 public:
  explicit TangentExperiment(const Materials& materials)
      : inputs_(materials.inputs), seed_(materials.seed), forward_(materials) {}

  size_t step_count() const override { return 1; }

  std::variant<Step, Obstacle> plan(size_t /*step*/) override {
    const std::vector<Slot>& primals = inputs_.slots();
    Step step{"forward_ad", primals, primals.size()};
    Random random(derive_seed(seed_, step.phase));
    for (size_t i = 0; i < primals.size(); ++i) {
      if (!primals[i].tensor.requires_grad()) continue;
      duals_.push_back(i);
      Slot& tangent = step.slots.emplace_back(primals[i]);
      tangent.name = "tangent_" + tangent.name;
      tangent.tensor = tangent_for(tangent.tensor, random);
    }
    if (duals_.empty()) return Obstacle{.reason = "no input requires grad"};
    return step;
  }

  Tensors run(size_t /*step*/, Tensors tensors) override {
    const DualLevel level;
    const size_t primal_count = inputs_.slots().size();
    for (size_t i = 0; i < duals_.size(); ++i) {
      tensors[duals_[i]]._set_fw_grad(tensors[primal_count + i], level.index(),
                                      /*is_inplace_op=*/false);
    }
    tensors.resize(primal_count);
    forward_.run(std::move(tensors));

    Tensors observed = forward_.tensors();
    for (const at::Tensor& primal : forward_.tensors()) {
      observed.push_back(primal.defined() ? primal._fw_grad(level.index()) : at::Tensor());
    }
    return observed;
  }

  std::vector<std::string> names(size_t /*step*/) const override {
    std::vector<std::string> names = forward_.names();
    for (const std::string& name : forward_.names()) names.push_back("tangent of " + name);
    return names;
  }

 private:
  const Inputs& inputs_;
  uint64_t seed_;
  ForwardCall forward_;
  std::vector<size_t> duals_;
};

}  // namespace

std::unique_ptr<Experiment> make_tangent_experiment(const Materials& materials) {
  return std::make_unique<TangentExperiment>(materials);
}

}  // namespace cct
