#include "check/experiment.h"

#include <algorithm>

namespace cct {
namespace {

class ForwardExperiment final : public Experiment {
 public:
  explicit ForwardExperiment(const Materials& materials)
      : inputs_(materials.inputs), forward_(materials) {}

  size_t step_count() const override { return 1; }

  std::variant<Step, Obstacle> plan(size_t /*step*/) override {
    return Step{"forward", inputs_.slots()};
  }

  Tensors run(size_t /*step*/, Tensors tensors) override {
    forward_.run(std::move(tensors));
    return forward_.tensors();
  }

  std::vector<std::string> names(size_t /*step*/) const override { return forward_.names(); }

 private:
  const Inputs& inputs_;
  ForwardCall forward_;
};

}  // namespace

std::unique_ptr<Experiment> make_forward_experiment(const Materials& materials) {
  return std::make_unique<ForwardExperiment>(materials);
}

std::unique_ptr<Experiment> make_experiment(ExperimentKind kind, const Materials& materials) {
  if (kind == ExperimentKind::Operator) return make_forward_experiment(materials);
  if (kind == ExperimentKind::ForwardAd) return make_tangent_experiment(materials);
  return make_gradient_experiment(materials, kind == ExperimentKind::Backward ? 1 : 2);
}

void ForwardCall::run(Tensors inputs) {
  tensors_.clear();
  outputs_ = materials_.inputs.call(materials_.instance, inputs);
  if (outputs_.size() == 1 && outputs_.front().isTensor()) {
    tensors_.push_back(outputs_.front().toTensor());
  } else {
    for (NamedTensor& output : flatten_outputs(outputs_)) {
      tensors_.push_back(std::move(output.tensor));
    }
  }
  output_count_ = tensors_.size();
  std::ranges::move(inputs, std::back_inserter(tensors_));
}

std::vector<std::string> ForwardCall::names() const {
  std::vector<std::string> names;
  for (NamedTensor& output : flatten_outputs(outputs_)) names.push_back(std::move(output.name));
  for (const Slot& slot : materials_.inputs.slots()) names.push_back(slot.name);
  return names;
}

std::vector<size_t> ForwardCall::results() const {
  std::vector<size_t> results;
  for (size_t i = 0; i < output_count_; ++i) {
    if (std::ranges::count(materials_.sample.unused_outputs, static_cast<int64_t>(i)) == 0) {
      results.push_back(i);
    }
  }
  const c10::ArrayRef<at::Tensor> outputs(tensors_.data(), output_count_);
  for (size_t i = output_count_; i < tensors_.size(); ++i) {
    const auto is_it = [&](const at::Tensor& output) { return output.is_same(tensors_[i]); };
    if (materials_.inputs.slots()[i - output_count_].written &&
        std::ranges::none_of(outputs, is_it)) {
      results.push_back(i);
    }
  }
  return results;
}

Tensors copy_slots(const std::vector<Slot>& slots) {
  c10::SmallVector<at::Tensor, 8> tensors;
  for (const Slot& slot : slots) tensors.push_back(slot.tensor);
  return copy_tensors(tensors);
}

}  // namespace cct
