#pragma once

#include <absl/container/flat_hash_map.h>

#include <iosfwd>
#include <span>

#include "checks/compliance/permutation_runs.h"

namespace cct {

// Watches the calls that a subject and its formulas make, and not those inside a backend's kernel.
class CallWatcher : public StepObserver {
 public:
  void begin_step(const Step& step, const Tensors& tensors) override;
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) final;

 protected:
  virtual void before(const c10::OperatorHandle& op, std::span<const c10::IValue> arguments) = 0;
  // Not called if the call throws.
  virtual void after(const c10::OperatorHandle& op, std::span<const c10::IValue> results) = 0;

  // For a call below autograd. Most are a kernel's own, but `torch::zeros` makes its call so too.
  virtual void after_unwatched(const c10::OperatorHandle& /*op*/,
                               std::span<const c10::IValue> /*results*/) {}

  // How many watched calls enclose this one.
  size_t depth() const { return depth_; }

  // The slot that is this tensor, or else the one that it is a view of, or null.
  const std::string* slot_of(const at::Tensor& tensor) const;

 private:
  // Weak, because autograd reuses a tensor's memory when it holds the only reference.
  using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

  absl::flat_hash_map<const c10::TensorImpl*, std::pair<WeakTensor, std::string>> slots_;
  size_t depth_ = 0;
  bool in_factory_ = false;
};

// Prints each call with its tensors marked as wrapped or plain.
std::unique_ptr<StepObserver> make_tracer(std::ostream& out);

}  // namespace cct
