#include "parity/harness.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "core/breadcrumbs.h"
#include "core/filled_memory.h"
#include "core/random.h"
#include "core/text.h"

namespace cct {
namespace {

c10::Device device_of(const Sample& sample) {
  for (const NamedTensor& item : flatten_outputs(sample.args)) {
    if (item.tensor.defined() && !item.tensor.is_cpu()) return item.tensor.device();
  }
  return c10::kCPU;
}

NamedTensors state_of(const Instance& instance, bool precise) {
  NamedTensors state = instance.state();
  if (precise) {
    for (NamedTensor& item : state) item.tensor = to_double(item.tensor);
  }
  return state;
}

c10::IValue numbers_as_tensors(const c10::IValue& value) {
  if (value.isScalar()) return at::scalar_tensor(value.toScalar(), value.toScalar().type());
  if (value.isGenericDict()) {
    const c10::impl::GenericDict dict(value.toGenericDict().keyType(), c10::AnyType::get());
    for (const auto& item : value.toGenericDict()) {
      dict.insert(item.key(), numbers_as_tensors(item.value()));
    }
    return dict;
  }
  if (!value.isList() && !value.isTuple()) return value;
  Stack items = value.isList() ? value.toListRef().vec() : value.toTupleRef().elements().vec();
  for (c10::IValue& item : items) item = numbers_as_tensors(item);
  return c10::ivalue::Tuple::create(std::move(items));
}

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

// The interpreter wraps an exception in a traceback, and the cause comes last.
std::string cause_of(const std::exception& error) {
  constexpr std::string_view kMarker = "RuntimeError: ";
  // The `what` of these resolves a backtrace, which takes milliseconds.
  if (dynamic_cast<const c10::Error*>(&error) != nullptr) return message_of(error);
  const std::string_view text = error.what();
  const size_t at = text.find(kMarker);
  if (at == std::string_view::npos || text.find("TorchScript") > at) return message_of(error);
  return cause_of(std::runtime_error(std::string(text.substr(at + kMarker.size()))));
}

}  // namespace

NamedTensors Observation::all() const {
  NamedTensors tensors = outputs;
  tensors.insert(tensors.end(), inputs_after.begin(), inputs_after.end());
  tensors.insert(tensors.end(), gradients.begin(), gradients.end());
  return tensors;
}

RunError::RunError(const char* phase, const std::exception& cause)
    : std::runtime_error(cause_of(cause)), phase_(phase) {}

Harness::Harness(const Subject& subject, const Sample& sample, Setup setup)
    : subject_(&subject),
      setup_(setup),
      sample_(setup.precise ? to_double(subject, sample) : sample),
      instance_(subject.instantiate(device_of(sample_),
                                    setup.precise ? c10::kDouble : main_dtype(sample_))),
      inputs_(setup.names != nullptr ? *setup.names : subject, sample_,
              state_of(*instance_, setup.precise)) {
  if (setup.gradients && subject.schema() == nullptr) {
    const GeneratorScope generator(setup.seed);
    in_phase("forward", [&] { inputs_.mark_written(*instance_); });
  }
}

std::unique_ptr<Harness> Harness::with(Setup setup) const {
  return std::make_unique<Harness>(*subject_, sample_, setup);
}

NamedTensors Harness::named_slots(const Tensors& tensors) const {
  NamedTensors named;
  for (size_t i = 0; i < tensors.size(); ++i) named.push_back({slots()[i].name, tensors[i]});
  return named;
}

NamedTensors Harness::call_eager(const Tensors& slots) {
  Stack outputs = inputs_.call(*instance_, slots);
  if (setup_.numbers) std::ranges::transform(outputs, outputs.begin(), numbers_as_tensors);
  NamedTensors named = flatten_outputs(outputs);
  output_names_.clear();
  for (const NamedTensor& output : named) output_names_.push_back({.name = output.name});
  return named;
}

NamedTensors Harness::named_outputs(const Tensors& tensors) const {
  return named_like(tensors, output_names_);
}

EagerModel Harness::model() {
  EagerModel model{.call = [this](const Tensors& slots) { return tensors_of(call_eager(slots)); },
                   .inputs = inputs_.copies()};
  const c10::AutoGradMode grad_mode(true);
  if (setup_.gradients) inputs_.require_grad(model.inputs);
  for (const Slot& slot : slots()) {
    model.input_names.push_back(slot.name);
    if (slot.argument < sample_.args.size()) ++model.first_state;
  }
  return model;
}

NamedTensors Harness::differentiate(const NamedTensors& outputs, const Tensors& leaves) const {
  Tensors roots;
  Tensors directions;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, output] = outputs[i];
    if (!output.defined() || !output.requires_grad() ||
        std::ranges::count(sample_.unused_outputs, static_cast<int64_t>(i)) > 0) {
      continue;
    }
    roots.push_back(output);
    directions.push_back(Random(derive_seed(setup_.seed, name)).direction(output));
  }
  NamedTensors gradients;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].defined()) gradients.push_back({gradient_name(slots()[i].name), leaves[i]});
  }
  if (roots.empty() || gradients.empty()) return {};
  const Tensors found =
      torch::autograd::grad(roots, tensors_of(gradients), directions, /*retain_graph=*/true,
                            /*create_graph=*/false, /*allow_unused=*/true);
  for (size_t i = 0; i < found.size(); ++i) gradients[i].tensor = found[i];
  std::erase_if(gradients, [](const NamedTensor& item) { return !item.tensor.defined(); });
  return gradients;
}

Observation Harness::observe(const Runner& runner) {
  const GeneratorScope generator(setup_.seed + setup_.draw);
  const c10::AutoGradMode grad_mode(true);
  Tensors tensors = inputs_.copies();
  const Tensors leaves = setup_.gradients ? inputs_.require_grad(tensors) : Tensors{};
  Observation seen{.outputs = in_phase("forward", [&] { return runner(tensors); })};
  for (size_t i = 0; i < tensors.size(); ++i) {
    seen.inputs_after.push_back({absl::StrCat("after(", slots()[i].name, ")"), tensors[i]});
  }
  seen.requiring_grad = std::ranges::count_if(leaves, &at::Tensor::defined);
  seen.gradients = in_phase("backward", [&] { return differentiate(seen.outputs, leaves); });
  return seen;
}

Observation Harness::observe_eager() {
  return observe([this](const Tensors& slots) { return call_eager(slots); });
}

Reruns Harness::reruns(const std::function<NamedTensors(Harness&)>& run) const {
  const auto rerun = [this, run](Setup setup) {
    const std::unique_ptr<Harness> other = with(setup);
    return Steps{run ? run(*other) : other->observe_eager().all()};
  };
  return {.precise =
              [rerun, setup = setup_]() mutable {
                setup.precise = true;
                return rerun(setup);
              },
          .again =
              [rerun, setup = setup_](uint64_t draw) mutable {
                setup.draw = draw;
                return rerun(setup);
              },
          .may_be_random = subject_->may_be_random(),
          .input_dtype = main_dtype(sample_)};
}

Tensors tensors_of(const NamedTensors& named) {
  Tensors tensors;
  tensors.reserve(named.size());
  for (const NamedTensor& item : named) tensors.push_back(item.tensor);
  return tensors;
}

NamedTensors named_like(const Tensors& outputs, const NamedTensors& like) {
  NamedTensors named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    named.push_back({i < like.size() ? like[i].name : absl::StrCat("output #", i), outputs[i]});
  }
  return named;
}

void compare_observations(Judge& judge, const Observation& actual, const Observation& expected) {
  judge.compare(actual.outputs, expected.outputs, "forward");
  judge.compare(actual.inputs_after, expected.inputs_after, "forward");
  judge.compare(actual.gradients, expected.gradients, "backward");
}

bool leaves_tensors(const Observation& observation) {
  return !observation.outputs.empty() ||
         std::ranges::any_of(observation.inputs_after,
                             [](const NamedTensor& item) { return item.tensor._version() > 0; });
}

Reference observe_reference(Harness& harness) {
  if (!harness.setup().gradients) return {.observation = harness.observe_eager()};
  Reference reference;
  try {
    reference.observation = harness.observe_eager();
    if (reference.observation.gradients.empty()) {
      reference.no_gradients = "no output of the reference depends on a tensor that requires grad";
    }
  } catch (const RunError& error) {
    reference.no_gradients = absl::StrCat("the reference cannot be differentiated: ", error.what());
    harness.drop_gradients();
    reference.observation = harness.observe_eager();
  }
  return reference;
}

}  // namespace cct
