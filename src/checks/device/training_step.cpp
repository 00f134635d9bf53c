#include "checks/device/training_step.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <c10/core/GradMode.h>

#include "base/text.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "exec/device.h"

namespace cct {
namespace {

// One gradient can hide a fault by chance, as when a sum cancels it.
constexpr int kBackwards = 5;

// The results that are numbers, in the precision of the inputs.
void add_numbers(const Stack& results, const Sample& sample, NamedTensors& seen) {
  const c10::ScalarType real = c10::toRealValueType(main_dtype(sample));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].isScalar()) continue;
    const c10::Scalar number = results[i].toScalar();
    seen.push_back({results.size() == 1 ? "output" : absl::StrCat("output[", i, "]"),
                    at::scalar_tensor(number, number.isFloatingPoint() ? real : number.type())});
  }
}

// Adds each part of the step to `run` as it ends. `run.failed_phase` is the one under way.
void train(Execution& execution, const DeviceRunOptions& options, DeviceRun& run) {
  const c10::Device device = execution.device();
  const auto enter = [&](const char* phase) {
    run.failed_phase = phase;
    leave_breadcrumb(absl::StrCat(phase, " on ", device.str()));
  };
  const auto compute = [&](const std::function<void()>& work) {
    options.around ? options.around(run.steps.size(), work) : work();
  };
  const auto compute_backward = [&](const std::function<void()>& work) {
    execution.resume([&] { compute(work); });
  };
  const auto record = [&](NamedTensors tensors) {
    synchronize(device);
    for (NamedTensor& each : tensors) each.tensor = read_back(each.tensor);
    run.steps.push_back({run.failed_phase, std::move(tensors)});
  };
  // Seeded by name, so that one side's extra or missing tensor does not change the others.
  const auto directions = [&](const NamedTensors& likes) {
    Tensors made;
    for (const auto& [name, like] : likes) {
      const uint64_t seed = derive_seed(options.setup.seed, absl::StrCat(run.steps.size(), name));
      made.push_back(execution.moved(Random(seed).direction(like)));
    }
    return made;
  };
  const auto gradients = [&](const NamedTensors& of, const Tensors& given, NamedTensors by,
                             bool create_graph = false) {
    Tensors found;
    compute_backward([&] {
      found = vjp(tensors_of(of), tensors_of(by), [&](size_t i) { return given[i]; }, create_graph);
    });
    for (size_t i = 0; i < by.size(); ++i) by[i] = {gradient_name(by[i].name), found[i]};
    return by;
  };

  enter("transfer");
  execution.find_writes();
  Tensors tensors = execution.fresh_inputs();
  const Tensors leaves = execution.require_grad(tensors);
  NamedTensors sources;  // The slots that require grad, as the subject gets them.
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].defined()) continue;
    // As in a network, parameters are leaves and inputs are the results of earlier operators.
    const Slot& slot = execution.slots()[i];
    const bool is_input = slot.argument < execution.sample().args.size() && !slot.written;
    if (is_input && leaves[i].layout() == at::kStrided && !leaves[i].is_nested()) {
      tensors[i] = at::alias(leaves[i]);
    }
    sources.push_back({slot.name, slot.written ? leaves[i] : tensors[i]});
  }

  enter("forward");
  execution.rewind();
  Effects effects;
  compute([&] { effects = execution.call(tensors); });
  run.drew_random_numbers = execution.has_ever_drawn();
  NamedTensors seen = flatten_outputs(effects.returned);
  if (execution.subject().schema() != nullptr) {
    run.stray = left_the_device(device, execution.inputs().arguments(tensors), seen);
  }
  NamedTensors outputs;
  for (size_t i = 0; i < seen.size(); ++i) {
    if (execution.is_used(i) && requires_grad(seen[i].tensor)) outputs.push_back(seen[i]);
  }
  add_numbers(effects.returned, execution.sample(), seen);
  // Every slot, since schemas do not say that batch normalization writes its statistics.
  std::ranges::move(named_after_call(execution.slots(), tensors), std::back_inserter(seen));
  record(std::move(seen));

  const auto goes_on = [&] {
    return !outputs.empty() && !sources.empty() && run.steps.size() < options.most_steps;
  };
  enter("backward");
  for (int i = 1; i < kBackwards && goes_on(); ++i) {
    record(gradients(outputs, directions(outputs), sources));
  }
  if (!goes_on()) return;
  // The last goes into `.grad`: a device may lay out or accumulate those wrongly.
  Tensors given = directions(outputs);
  compute_backward([&] { accumulate_vjp(tensors_of(outputs), given); });
  NamedTensors accumulated;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].defined()) continue;
    accumulated.push_back({gradient_name(execution.slots()[i].name), leaves[i].grad()});
  }
  record(std::move(accumulated));
  if (!goes_on()) return;

  enter("double_backward");
  given = directions(outputs);
  NamedTensors by = sources;
  for (NamedTensor& each : by) each.name = gradient_name(each.name);
  for (size_t i = 0; i < given.size(); ++i) {
    by.push_back({"grad_" + outputs[i].name, given[i].requires_grad_()});
  }
  NamedTensors first = gradients(outputs, given, sources, /*create_graph=*/true);
  std::erase_if(first, [](const NamedTensor& each) { return !requires_grad(each.tensor); });
  record(gradients(first, directions(first), by));
}

}  // namespace

DeviceRun run_training_step(const Subject& subject, const Sample& sample,
                            const DeviceRunOptions& options) {
  const c10::AutoGradMode grad_mode(true);
  DeviceRun run{.failed_phase = "transfer"};
  try {
    Execution execution(subject, sample, options.setup);
    train(execution, options, run);
  } catch (const std::exception& error) {
    run.failure = message_of(error);
    if (options.setup.device) forget_failure(*options.setup.device);
  }
  return run;
}

}  // namespace cct
