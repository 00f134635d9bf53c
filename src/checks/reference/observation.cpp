#include "checks/reference/observation.h"

#include <ATen/ops/rand.h>
#include <absl/strings/str_cat.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "base/graph.h"
#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/forensics.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "exec/guarded_memory.h"

namespace cct {
namespace {

template <class Function>
auto in_phase(const char* phase, Function function) {
  leave_breadcrumb(phase);
  try {
    return function();
  } catch (const Unsupported&) {
    throw;
  } catch (const std::exception& error) {
    throw RunError(phase, error);
  }
}

std::string innermost_message(const std::exception& error) {
  // The `what` of these resolves a backtrace, which takes milliseconds.
  if (dynamic_cast<const c10::Error*>(&error) != nullptr) return message_of(error);
  return message_of(std::runtime_error(std::string(without_script_traceback(error.what()))));
}

}  // namespace

NamedTensors Observation::all() const {
  NamedTensors tensors = outputs;
  tensors.insert(tensors.end(), inputs_after.begin(), inputs_after.end());
  tensors.insert(tensors.end(), gradients.begin(), gradients.end());
  return tensors;
}

void Observation::leave_out(const std::vector<std::string>& names) {
  for (NamedTensors* tensors : {&outputs, &inputs_after, &gradients}) {
    std::erase_if(*tensors, [&](const NamedTensor& each) { return contains(names, each.name); });
  }
}

RunError::RunError(const char* phase, const std::exception& cause)
    : std::runtime_error(innermost_message(cause)), phase_(phase) {
  if (const auto* raised = dynamic_cast<const PythonError*>(&cause)) stack_ = raised->stack;
}

Observation observe(Execution& execution, const Runner& runner) {
  const c10::AutoGradMode grad_mode(true);
  if (execution.setup().gradients) in_phase("forward", [&] { execution.find_writes(); });
  execution.rewind();
  Tensors tensors;
  GuardedMemory::place_tightly([&] { tensors = execution.fresh_inputs(); });
  const Tensors leaves = execution.require_grad(tensors);
  const NamedTensors outputs = in_phase("forward", [&] {
    return runner ? runner(tensors) : flatten_outputs(execution.call(tensors).returned);
  });
  Observation seen{outputs, named_after_call(execution.slots(), tensors)};
  execution.mark_generators();  // A runner may stand in for the subject.
  if (execution.drew_random_numbers())
    seen.next_draw = at::rand({}, execution.device()).item<double>();
  seen.has_own_backward =
      std::ranges::any_of(nodes_behind(tensors_of(outputs)),
                          [](const auto* node) { return is_custom_function(*node); });
  seen.declares_writes = std::ranges::any_of(execution.slots(), &Slot::written);

  Tensors used = tensors_of(outputs);
  for (size_t i = 0; i < used.size(); ++i) {
    if (!execution.is_used(i)) used[i].reset();
  }
  const auto draw_cotangent = [&](size_t i) {
    // A backward that drops the sign of a loss's gradient is right for a positive one.
    const bool is_loss = is_dense(used[i]) && used[i].numel() == 1;
    const Domain negative{.low = -1.5, .high = -0.5};
    Random random(derive_seed(execution.setup().seed, outputs[i].name));
    return execution.moved(
        is_loss
            ? random.tensor(used[i].sizes(), used[i].scalar_type(), negative).to(used[i].device())
            : random.direction(used[i]));
  };
  std::map<size_t, std::pair<at::Tensor, at::Tensor>> sent;  // Each with a copy.
  const auto cotangent = [&](size_t i) {
    const at::Tensor values = draw_cotangent(i);
    GuardedMemory::place_tightly([&] { sent[i] = {copy_tensors(values).front(), values}; });
    return sent[i].first;
  };
  Tensors gradients;
  in_phase("backward",
           [&] { execution.resume([&] { gradients = last_vjp(used, leaves, cotangent); }); });
  for (const auto& [i, both] : sent) {
    if (!is_dense(both.first) || !has_changed(both.first, both.second)) continue;
    seen.overwritten = outputs[i].name;
    seen.overwritten_gradient = both.first;
  }
  for (const auto& [name, gradient] : named_slots(execution, gradients)) {
    if (gradient.defined()) seen.gradients.push_back({gradient_name(name), gradient});
  }
  return seen;
}

Reruns observed_reruns(const Execution& execution,
                       const std::function<NamedTensors(Execution&)>& run) {
  const auto rerun = [&execution, run](Execution::Setup setup) {
    Execution other(execution.subject(), execution.sample(), std::move(setup));
    return Steps{run ? run(other) : observe(other).all()};
  };
  return {.reference = run_again(execution.setup(), rerun),
          .may_be_random = execution.subject().may_be_random(),
          .drew_random_numbers = execution.has_ever_drawn()};
}

EagerModel eager_model(Execution& execution) {
  const c10::AutoGradMode grad_mode(true);
  if (execution.setup().gradients) execution.find_writes();
  execution.rewind();
  EagerModel model{
      .call = [&execution](const Tensors& slots) { return execution.call(slots).outputs().vec(); },
      .inputs = execution.fresh_inputs()};
  execution.require_grad(model.inputs);
  for (const Slot& slot : execution.slots()) {
    model.input_names.push_back(slot.name);
    if (slot.argument < execution.sample().args.size()) ++model.first_state;
  }
  return model;
}

NamedTensors named_slots(const Execution& execution, const Tensors& tensors) {
  NamedTensors named(tensors.size());
  for (size_t i = 0; i < named.size(); ++i) named[i] = {execution.slots()[i].name, tensors[i]};
  return named;
}

NamedTensors named_outputs(const Execution& execution, const Tensors& tensors) {
  const std::vector<std::string>& names = execution.output_names();
  NamedTensors named;
  for (size_t i = 0; i < tensors.size(); ++i) {
    named.push_back({i < names.size() ? names[i] : absl::StrCat("output #", i), tensors[i]});
  }
  return named;
}

void compare_observations(Judge& judge, const Observation& actual, const Observation& expected) {
  judge.compare(actual.outputs, expected.outputs, "forward");
  judge.compare(actual.inputs_after, expected.inputs_after, "forward");
  judge.compare(actual.gradients, expected.gradients, "backward");
}

bool leaves_tensors(const Observation& observation) {
  return !observation.outputs.empty() || observation.declares_writes ||
         std::ranges::any_of(observation.inputs_after,
                             [](const NamedTensor& item) { return item.tensor._version() > 0; });
}

EagerRun observe_reference(Execution& execution) {
  if (!execution.setup().gradients) return {.observation = observe(execution)};
  EagerRun reference;
  try {
    reference.observation = observe(execution);
    if (reference.observation.gradients.empty()) {
      reference.no_gradients = "no output of the reference depends on a tensor that requires grad";
    }
  } catch (const RunError& error) {
    reference.no_gradients = absl::StrCat("the reference cannot be differentiated: ", error.what());
    reference.is_broken = std::string_view(error.phase()) == "backward" &&
                          !says(error.what(), TorchError::NoSuchDerivative);
    execution.drop_gradients();
    reference.observation = observe(execution);
  }
  return reference;
}

}  // namespace cct
