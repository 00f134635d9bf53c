#pragma once

#include "base/random.h"
#include "exec/device_generator.h"
#include "subject/slots.h"

namespace cct {

class Observer;

// What one call of a subject leaves behind.
struct Effects {
  Stack returned{};
  Tensors tensors{};  // Those in `returned`, and then the inputs, which it may have written.
  size_t output_count = 0;

  c10::ArrayRef<at::Tensor> outputs() const { return {tensors.data(), output_count}; }
};

// The one way to run a subject: on one sample and one device, with fresh inputs and the same random
// numbers each time. It holds the default generator, so executions must end in reverse order.
class Execution {
 public:
  struct Setup {
    std::optional<c10::Device> device{};  // By default, where the sample's tensors are.
    uint64_t seed = 0;
    uint64_t draw = 0;      // Changes the random numbers that the subject draws, and no others.
    bool gradients = true;  // Whether inputs require grad where the sample's do.
    std::optional<c10::ScalarType> widened{};  // The least precision of its tensors.
    bool numbers = false;            // Whether outputs that are numbers count, as tensors.
    const Subject* names = nullptr;  // Names the arguments, in the subject's place.
    TensorChange change_state{};
    TensorChange move{};       // Changes the values of all that it is given. See `moved`.
    bool moves_first = false;  // Whether that comes before the widening.
    // One of the same subject and sample, which spares this one the call that finds its writes.
    const Execution* writes_like = nullptr;

    // Both of those, in their order.
    TensorChange widening_and_move() const;
  };

  // Keeps a reference to `subject`.
  Execution(const Subject& subject, const Sample& sample, Setup setup);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() = default;

  const Subject& subject() const { return *subject_; }
  const Sample& sample() const { return sample_; }
  const Setup& setup() const { return setup_; }
  const Inputs& inputs() const { return inputs_; }
  const std::vector<Slot>& slots() const { return inputs_.slots(); }
  c10::Device device() const { return setup_.device.value_or(home_); }

  void drop_gradients() { setup_.gradients = false; }

  // Learns which slots a subject with no schema writes, by calling it once. Throws if it does.
  void find_writes();

  // A copy of each slot's tensor, on the device. None requires grad.
  Tensors fresh_inputs() const;

  // As `Inputs::require_grad`. With no gradients, every leaf is undefined.
  Tensors require_grad(Tensors& tensors) const;

  // Has the next run draw the random numbers that the first one drew.
  void rewind() const;
  bool drew_random_numbers() const { return generator_.was_used() || device_generator_.was_used(); }

  bool has_ever_drawn() const { return has_ever_drawn_; }

  // Has the next backward go on from the random numbers drawn so far. Every `call` ends with it.
  void mark_generators();

  // Calls the subject with one tensor for each slot.
  Effects call(Tensors tensors);

  // Runs a backward of the last call, with the state and the generator as that left them.
  void resume(const std::function<void()>& backward);

  // See `Instance::in_succession`.
  void in_succession(const std::function<void()>& calls) { instance_->in_succession(calls); }

  // A gradient that is to come back through an output, changed as the inputs are.
  at::Tensor moved(const at::Tensor& tensor) const {
    return setup_.move ? setup_.move(tensor) : tensor;
  }

  // Of the first call's outputs: "output", or "output[0]" and so on.
  const std::vector<std::string>& output_names() const { return output_names_; }

  // Whether the sample has a gradient come back through this output.
  bool is_used(size_t output) const;

  // The places in `effects.tensors` of the outputs in use, and of the written inputs that are not
  // among the outputs.
  std::vector<size_t> results_of(const Effects& effects) const;

 private:
  std::unique_ptr<Instance> instantiate(c10::Device device) const;
  std::vector<NamedTensor> state() const;

  const Subject* subject_;
  Setup setup_;
  Sample sample_;
  c10::Device home_;
  GeneratorScope generator_;
  DeviceGeneratorScope device_generator_;
  std::unique_ptr<Instance> instance_;
  Inputs inputs_;
  bool knows_writes_;
  bool has_ever_drawn_ = false;
  Tensors last_state_;
  std::vector<std::string> output_names_;
};

// See `Setup::numbers`.
c10::IValue numbers_as_tensors(const c10::IValue& value);

// Calls the subject once, under the observer, on inputs that require grad as the sample's do.
void observe_forward(const Subject& subject, const Sample& sample, Execution::Setup setup,
                     Observer& observer);

// The message of the exception with which the subject refuses the sample, if it does.
std::optional<std::string> refusal_of(const Subject& subject, const Sample& sample, bool gradients);

}  // namespace cct
