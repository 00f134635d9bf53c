#include "parity/device_run.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "core/breadcrumbs.h"
#include "core/random.h"
#include "core/slots.h"
#include "parity/device_access.h"

namespace cct {
namespace {

// One gradient can hide a fault by chance, as when a sum cancels it.
constexpr int kBackwards = 5;

// The sample with its device arguments, such as a factory's, set to `device`.
Sample aimed_at(c10::Device device, const Subject& subject, Sample sample) {
  const c10::FunctionSchema* schema = subject.schema();
  for (size_t i = 0; i < sample.args.size(); ++i) {
    c10::IValue& arg = sample.args[i];
    const bool unset =
        arg.isNone() && schema != nullptr && schema->arguments().at(i).name() == "device";
    if (unset || (arg.isDevice() && arg.toDevice().is_cpu())) arg = device;
  }
  return sample;
}

Tensors unnamed(const NamedTensors& named) {
  Tensors tensors;
  for (const NamedTensor& each : named) tensors.push_back(each.tensor);
  return tensors;
}

class TrainingStep {
 public:
  TrainingStep(const Subject& subject, const Sample& sample, const DeviceRunOptions& options)
      : subject_(&subject),
        sample_(aimed_at(options.device, subject, sample)),
        options_(&options) {}

  DeviceRun run() && {
    const c10::AutoGradMode grad_mode(true);
    try {
      transfer();
      const GeneratorScope generator(options_->generator_seed);
      seed_device(options_->device, options_->generator_seed);
      forward();
      for (int i = 0; i < kBackwards && wants_gradients(); ++i) {
        i + 1 < kBackwards ? backward() : accumulate();
      }
      if (wants_gradients()) double_backward();
    } catch (const std::exception&) {
      run_.failed_phase = phase_;
      run_.failure = std::current_exception();
      forget_failure(options_->device);
    }
    return std::move(run_);
  }

 private:
  bool wants_gradients() const {
    return !outputs_.empty() && !leaves_.empty() && run_.steps.size() < options_->most_steps;
  }

  void enter(std::string phase) {
    phase_ = std::move(phase);
    leave_breadcrumb(absl::StrCat(phase_, " on ", options_->device.str()));
  }

  // Both sides take their state from a CPU instance, so that the parameters are the same.
  void transfer() {
    enter("transfer");
    const c10::ScalarType dtype = main_dtype(sample_);
    instance_ = subject_->instantiate(c10::kCPU, dtype);
    inputs_ = std::make_unique<Inputs>(*subject_, sample_, instance_->state());
    if (subject_->schema() == nullptr) mark_written(dtype);
    if (!options_->device.is_cpu()) instance_ = subject_->instantiate(options_->device, dtype);

    const Tensors on_cpu = inputs_->copies();
    tensors_ = copy_to(options_->device, on_cpu);
    const c10::FunctionSchema* schema = subject_->schema();
    for (size_t i = 0; schema != nullptr && i < tensors_.size(); ++i) {
      if (stays_on_cpu(*schema, inputs_->slots()[i].argument)) tensors_[i] = on_cpu[i];
    }
    const Tensors leaves = inputs_->require_grad(tensors_);
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (leaves[i].defined()) differentiate_by(inputs_->slots()[i], leaves[i], tensors_[i]);
    }
  }

  void mark_written(c10::ScalarType dtype) {
    const GeneratorScope generator(options_->generator_seed);
    inputs_->mark_written(*subject_->instantiate(c10::kCPU, dtype));
  }

  // As in a network, parameters are leaves and inputs are the results of earlier operators.
  void differentiate_by(const Slot& slot, const at::Tensor& leaf, at::Tensor& argument) {
    const bool is_input = slot.argument < sample_.args.size() && !slot.written;
    if (is_input && leaf.layout() == at::kStrided && !leaf.is_nested()) argument = at::alias(leaf);
    leaves_.push_back({.name = slot.name, .tensor = leaf});
    sources_.push_back({.name = slot.name, .tensor = slot.written ? leaf : argument});
  }

  void compute(const std::function<void()>& work) const {
    options_->around ? options_->around(run_.steps.size(), work) : work();
  }

  void record(NamedTensors tensors) {
    synchronize(options_->device);
    for (NamedTensor& each : tensors) each.tensor = read_back(each.tensor);
    run_.steps.push_back({.phase = phase_, .tensors = std::move(tensors)});
  }

  void forward() {
    enter("forward");
    Stack results;
    compute([&] { results = inputs_->call(*instance_, tensors_); });
    NamedTensors seen = flatten_outputs(results);
    if (subject_->schema() != nullptr) {
      run_.stray = left_the_device(options_->device, inputs_->arguments(tensors_), seen);
    }
    for (size_t i = 0; i < seen.size(); ++i) {
      const bool used = std::ranges::count(sample_.unused_outputs, static_cast<int64_t>(i)) == 0;
      if (used && seen[i].tensor.defined() && seen[i].tensor.requires_grad()) {
        outputs_.push_back(seen[i]);
      }
    }
    add_numbers(results, seen);
    // Every slot, since schemas do not say that batch normalization writes its statistics.
    for (size_t i = 0; i < tensors_.size(); ++i) {
      seen.push_back({.name = "after(" + inputs_->slots()[i].name + ")", .tensor = tensors_[i]});
    }
    record(std::move(seen));
  }

  void add_numbers(const Stack& results, NamedTensors& seen) const {
    const c10::ScalarType real = c10::toRealValueType(main_dtype(sample_));
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].isScalar()) continue;
      const c10::Scalar number = results[i].toScalar();
      seen.push_back(
          {.name = results.size() == 1 ? "output" : absl::StrCat("output[", i, "]"),
           .tensor = at::scalar_tensor(number, number.isFloatingPoint() ? real : number.type())});
    }
  }

  // Seeded by name, so that one side's extra or missing tensor does not change the others.
  Tensors directions(const NamedTensors& likes) const {
    Tensors made;
    for (const auto& [name, like] : likes) {
      Random random(derive_seed(options_->seed, absl::StrCat(run_.steps.size(), name)));
      made.push_back(random.direction(like));
    }
    return made;
  }

  NamedTensors gradients(const NamedTensors& of, const Tensors& given, const NamedTensors& by,
                         bool create_graph) const {
    Tensors found(by.size());
    if (!of.empty()) {
      compute([&] {
        found = torch::autograd::grad(unnamed(of), unnamed(by), given, /*retain_graph=*/true,
                                      create_graph, /*allow_unused=*/true);
      });
    }
    NamedTensors named;
    for (size_t i = 0; i < by.size(); ++i) {
      named.push_back({.name = gradient_name(by[i].name), .tensor = found[i]});
    }
    return named;
  }

  void backward() {
    enter("backward");
    record(gradients(outputs_, directions(outputs_), sources_, /*create_graph=*/false));
  }

  // Into `.grad`, as training does: a device may lay out or accumulate those wrongly.
  void accumulate() {
    const Tensors given = directions(outputs_);
    compute([&] { torch::autograd::backward(unnamed(outputs_), given, /*retain_graph=*/true); });
    NamedTensors found;
    for (const auto& [name, leaf] : leaves_) {
      found.push_back({.name = gradient_name(name), .tensor = leaf.grad()});
    }
    record(std::move(found));
  }

  void double_backward() {
    enter("double_backward");
    const Tensors given = directions(outputs_);
    NamedTensors by = sources_;
    for (NamedTensor& each : by) each.name = gradient_name(each.name);
    for (size_t i = 0; i < given.size(); ++i) {
      by.push_back({.name = "grad_" + outputs_[i].name, .tensor = given[i].requires_grad_()});
    }
    NamedTensors first = gradients(outputs_, given, sources_, /*create_graph=*/true);
    std::erase_if(
        first, [](auto& each) { return !each.tensor.defined() || !each.tensor.requires_grad(); });
    record(gradients(first, directions(first), by, /*create_graph=*/false));
  }

  const Subject* subject_;
  Sample sample_;
  const DeviceRunOptions* options_;
  std::unique_ptr<Instance> instance_;
  std::unique_ptr<Inputs> inputs_;
  Tensors tensors_;       // One for each slot.
  NamedTensors leaves_;   // Of the slots that require grad.
  NamedTensors sources_;  // The same slots, as the subject gets them.
  NamedTensors outputs_;  // Those that get a gradient.
  std::string phase_;
  DeviceRun run_;
};

}  // namespace

DeviceRun run_on_device(const Subject& subject, const Sample& sample,
                        const DeviceRunOptions& options) {
  return TrainingStep(subject, sample, options).run();
}

}  // namespace cct
