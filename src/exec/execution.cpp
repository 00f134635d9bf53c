#include "exec/execution.h"

#include <ATen/ops/scalar_tensor.h>

#include "base/text.h"
#include "exec/autocast.h"
#include "exec/device.h"
#include "intercept/observer.h"

namespace cct {
namespace {

Sample prepare(const Subject& subject, const Sample& given, const Execution::Setup& setup) {
  Sample sample = given;
  if (setup.widened || setup.move)
    sample.args = map_tensors(sample.args, setup.widening_and_move());
  if (setup.widened) sample = widened(subject, sample, *setup.widened);
  if (setup.device) set_device_arguments(*setup.device, subject, sample);
  return sample;
}

}  // namespace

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

TensorChange Execution::Setup::widening_and_move() const {
  std::array<TensorChange, 2> changes = {widened ? widening(*widened) : nullptr, move};
  if (moves_first) std::swap(changes[0], changes[1]);
  return [changes](at::Tensor tensor) {
    for (const TensorChange& change : changes) tensor = change ? change(tensor) : tensor;
    return tensor;
  };
}

// The state is that of an instance beside the sample, so that it is the same on every device.
Execution::Execution(const Subject& subject, const Sample& sample, Setup setup)
    : subject_(&subject),
      setup_(std::move(setup)),
      sample_(prepare(subject, sample, setup_)),
      home_(main_device(sample)),
      generator_(setup_.seed),
      device_generator_(device(), setup_.seed + setup_.draw),
      instance_(instantiate(home_)),
      inputs_(setup_.names != nullptr ? *setup_.names : subject, sample_, state()),
      knows_writes_(subject.schema() != nullptr) {
  if (device() != home_) instance_ = instantiate(device());
  generator_.reseed(setup_.seed + setup_.draw);
  rewind();
}

std::unique_ptr<Instance> Execution::instantiate(c10::Device device) const {
  const c10::ScalarType dtype = main_dtype(sample_);
  return subject_->instantiate(device, setup_.widened ? widened(dtype, *setup_.widened) : dtype);
}

std::vector<NamedTensor> Execution::state() const {
  std::vector<NamedTensor> state = instance_->state();
  const TensorChange change = setup_.widening_and_move();
  for (NamedTensor& item : state) {
    item.tensor = change(item.tensor);
    if (setup_.change_state) item.tensor = setup_.change_state(item.tensor);
  }
  return state;
}

void Execution::find_writes() {
  if (knows_writes_) return;
  if (const Execution* known = setup_.writes_like; known != nullptr && known->knows_writes_) {
    inputs_.mark_written_as(known->inputs_);
  } else {
    inputs_.mark_written(device() == home_ ? *instance_ : *instantiate(home_));
  }
  knows_writes_ = true;
  rewind();
}

Tensors Execution::fresh_inputs() const {
  Tensors at_home = inputs_.copies();
  return device() == home_ ? at_home : copy_to(device(), *subject_, inputs_, at_home);
}

Tensors Execution::require_grad(Tensors& tensors) const {
  return setup_.gradients ? inputs_.require_grad(tensors) : Tensors(tensors.size());
}

void Execution::rewind() const {
  generator_.rewind();
  device_generator_.rewind();
}

Effects Execution::call(Tensors tensors) {
  std::optional<AutocastScope> autocast;
  if (sample_.autocast) autocast.emplace(device().type(), sample_.autocast);
  Effects effects{.returned = inputs_.call(*instance_, tensors)};
  last_state_ = inputs_.state_among(tensors).vec();
  mark_generators();
  Stack& returned = effects.returned;
  if (setup_.numbers) std::ranges::transform(returned, returned.begin(), numbers_as_tensors);
  const bool is_first = output_names_.empty();
  if (!is_first && returned.size() == 1 && returned.front().isTensor()) {
    effects.tensors.push_back(returned.front().toTensor());
  } else {
    for (auto& [name, output] : flatten_outputs(returned)) {
      effects.tensors.push_back(std::move(output));
      if (is_first) output_names_.push_back(std::move(name));
    }
  }
  effects.output_count = effects.tensors.size();
  std::ranges::move(tensors, std::back_inserter(effects.tensors));
  return effects;
}

void Execution::mark_generators() {
  const bool drew = generator_.mark();
  has_ever_drawn_ = device_generator_.mark() || drew || has_ever_drawn_;
}

void Execution::resume(const std::function<void()>& backward) {
  generator_.return_to_mark();
  device_generator_.return_to_mark();
  instance_->resume(last_state_, backward);
}

bool Execution::is_used(size_t output) const {
  return !contains(sample_.unused_outputs, static_cast<int64_t>(output));
}

std::vector<size_t> Execution::results_of(const Effects& effects) const {
  std::vector<size_t> results;
  for (size_t i = 0; i < effects.tensors.size(); ++i) {
    const auto is_it = [&](const at::Tensor& output) { return output.is_same(effects.tensors[i]); };
    if (i < effects.output_count ? is_used(i)
                                 : slots()[i - effects.output_count].written &&
                                       std::ranges::none_of(effects.outputs(), is_it)) {
      results.push_back(i);
    }
  }
  return results;
}

void observe_forward(const Subject& subject, const Sample& sample, Execution::Setup setup,
                     Observer& observer) {
  Execution execution(subject, sample, std::move(setup));
  execution.find_writes();
  Tensors tensors = execution.fresh_inputs();
  execution.require_grad(tensors);
  const ObserverScope scope(observer);
  execution.call(std::move(tensors));
}

std::optional<std::string> refusal_of(const Subject& subject, const Sample& sample,
                                      bool gradients) try {
  Execution execution(subject, sample, {.gradients = gradients});
  Tensors tensors = execution.fresh_inputs();
  execution.require_grad(tensors);
  execution.call(std::move(tensors));
  return std::nullopt;
} catch (const std::exception& error) {
  return message_of(error);
}

}  // namespace cct
