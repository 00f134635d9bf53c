#pragma once

#include <cct/sample.h>

namespace cct {

using NamedTensors = std::vector<NamedTensor>;

Tensors tensors_of(const NamedTensors& named);

// PyTorch can neither fill nor convert one, nor copy it to other strides.
inline bool is_packed_fp4(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kFloat4_e2m1fn_x2;
}

inline bool is_inexact(const at::Tensor& tensor) {
  return (tensor.is_floating_point() && !is_packed_fp4(tensor)) || tensor.is_complex();
}

// Whether it is an ordinary tensor: sizes and strides over a storage.
inline bool is_dense(const at::Tensor& tensor) {
  return tensor.defined() && tensor.layout() == at::kStrided && tensor.has_storage() &&
         !tensor.is_quantized() && !tensor.is_nested() && !tensor._is_zerotensor() &&
         !is_packed_fp4(tensor);
}

// Every tensor in `values`, through lists, tuples and dicts, undefined ones included.
// Named "output" if it is alone, and otherwise by its path: "output[1]", "output[0][2]". A last
// value that is a dict with keys like "after(cache)[0]" has what the call put in its arguments'
// lists and dicts.
std::vector<NamedTensor> flatten_outputs(const Stack& values);

// One tensor of a sample, or of an instance's state.
struct Slot {
  std::string name{};  // "self", "tensors[2]", or a parameter's name.
  at::Tensor tensor{};
  bool written = false;  // By the schema. For other subjects, see `Inputs::mark_written`.
  size_t argument = 0;   // Past the last argument for state.
  std::optional<size_t> element{};  // Its place in a list.
};

// The tensors of a call, and the way to make that call with others in their place.
class Inputs {
 public:
  // Keeps a reference to `sample`. Undefined tensors and wrapped numbers are not slots.
  Inputs(const Subject& subject, const Sample& sample, const std::vector<NamedTensor>& state);

  const Sample& sample() const { return *sample_; }
  const std::vector<Slot>& slots() const { return slots_; }

  // Copies of the slots' tensors with the same strides, offsets, aliasing and conjugate bits, on
  // storage of their own. None requires grad.
  Tensors copies() const;

  // Calls `instance` with `tensors`, one for each slot.
  Stack call(Instance& instance, c10::ArrayRef<at::Tensor> tensors) const;

  // The sample's arguments with `tensors` in its slots.
  Stack arguments(c10::ArrayRef<at::Tensor> tensors) const;

  // Those of `tensors` that stand in for the instance's state.
  c10::ArrayRef<at::Tensor> state_among(c10::ArrayRef<at::Tensor> tensors) const {
    return tensors.slice(state_begin_);
  }

  // Finds which slots a subject with no schema writes, by calling it once. Throws if it does.
  void mark_written(Instance& instance);
  void mark_written_as(const Inputs& other) {
    for (size_t i = 0; i < slots_.size(); ++i) slots_[i].written = other.slots_.at(i).written;
  }

  // Makes each of `tensors` require grad if its slot does, and returns the leaves to differentiate
  // by (undefined for the other slots). A written tensor becomes a copy of its leaf.
  Tensors require_grad(Tensors& tensors) const;

 private:
  const Sample* sample_;
  std::vector<Slot> slots_;
  size_t state_begin_ = 0;
};

// Copies as `Inputs::copies` makes them.
Tensors copy_tensors(c10::ArrayRef<at::Tensor> tensors);

// The values with such copies of their tensors, which require grad as they do if `with_grad`.
Stack snapshot_of(const Stack& values, bool with_grad = true);

// Of two tensors of one shape. The stride of a dim with one element, or of a tensor with none,
// leads nowhere.
bool have_same_strides(const at::Tensor& a, const at::Tensor& b);

// Copies of what a step has returned, which a later one, or the subject itself, may write.
Tensors copy_results(Tensors results);

// A tensor of all the bytes of the storage, in place.
at::Tensor elements_of(const c10::Storage& storage, c10::ScalarType dtype);
inline at::Tensor bytes_of(const c10::Storage& storage) { return elements_of(storage, at::kByte); }
inline at::Tensor whole_storage_of(const at::Tensor& tensor) {
  return elements_of(tensor.storage(), tensor.scalar_type());
}

Tensors copy_slots(const std::vector<Slot>& slots);

// The tensors under the names "after(self)" and so on, as a call has left them.
NamedTensors named_after_call(const std::vector<Slot>& slots, const Tensors& tensors);

// `values` with `function` applied to every defined tensor that is not a wrapped number.
Stack map_tensors(const Stack& values,
                  const std::function<at::Tensor(const at::Tensor&)>& function);

// The tensors that it would visit.
Tensors slot_tensors_in(const Stack& values);

using TensorChange = std::function<at::Tensor(const at::Tensor&)>;

// Changes floating-point and complex tensors by way of their whole storage, once for all that share
// it. So they keep their strides, their aliases and `requires_grad`.
TensorChange by_storage(TensorChange change);

// A floating or complex dtype with at least the precision of `real`, and any other as it is.
c10::ScalarType widened(c10::ScalarType dtype, c10::ScalarType real = at::kDouble);
TensorChange widening(c10::ScalarType real = at::kDouble);

// The sample's tensors and its dtype arguments likewise.
Sample widened(const Subject& subject, const Sample& sample, c10::ScalarType real = at::kDouble);

// The dtype of the sample's first floating or complex tensor, or float32.
c10::ScalarType main_dtype(const Sample& sample);

// The device of its first tensor that is not on the CPU, or the CPU.
c10::Device main_device(const Sample& sample);

}  // namespace cct
