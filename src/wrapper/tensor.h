#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>

#include "intercept/keys.h"

namespace cct {

// A tensor subclass that does nothing but hold a plain tensor, its element, and enforce the rules.
// Autograd sees the wrapper and never the element. See Note [The wrapper in the dispatcher].
class CompositeCompliantTensor final : public c10::TensorImpl {
 public:
  // No other wrapper may hold the same `element`: an in-place view would change both.
  explicit CompositeCompliantTensor(at::Tensor element);

  const at::Tensor& element() const { return element_; }

  // Takes the element's metadata, after a dispatched call has changed it.
  void follow_element();

  // How the metadata has come to differ from the element's, if it has.
  std::optional<std::string> drift() const;

  const c10::Storage& storage() const override;
  bool has_storage() const override;
  void release_resources() override;
  void shallow_copy_from(const c10::intrusive_ptr<TensorImpl>& source) override;
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                         bool allow_changes) const override;
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                         bool allow_changes) const override;

 private:
  // See Note [Overlap queries].
  void open_to_overlap_query(bool is_open) const;

  const c10::Storage& closed_storage() const;
  int64_t numel_custom() const override;
  c10::SymInt sym_numel_custom() const override;
  c10::Layout layout_impl() const override;
  const char* tensorimpl_type_name() const override;

  at::Tensor element_;
  mutable c10::Storage stand_in_;
  mutable bool is_open_ = false;
};

// While this lives, each new wrapper is of a subclass of torch.Tensor in Python. That takes the
// GIL.
class ShownAsSubclass {
 public:
  explicit ShownAsSubclass(bool is_shown);
  ShownAsSubclass(const ShownAsSubclass&) = delete;
  ShownAsSubclass& operator=(const ShownAsSubclass&) = delete;
  ~ShownAsSubclass();

 private:
  bool was_shown_;
};

// Strided and sparse tensors can be. Composites cast quantized, nested and MKL-DNN tensors to their
// own TensorImpl, so those stay plain.
bool is_wrappable(const at::Tensor& tensor);

// A wrapper around `tensor`, which must not require grad; or `tensor` itself if it cannot have one.
at::Tensor wrap(at::Tensor tensor);

// Whether the tensor has a wrapper's dispatch key. One that took a wrapper's metadata with
// `set_data` has it too, without being a wrapper.
inline bool has_wrapper_key(const at::Tensor& tensor) { return tensor.key_set().has(kWrapperKey); }

inline CompositeCompliantTensor* as_wrapper(const at::Tensor& tensor) {
  if (!has_wrapper_key(tensor)) return nullptr;
  return dynamic_cast<CompositeCompliantTensor*>(tensor.unsafeGetTensorImpl());
}

// The element of a wrapper, and any other tensor itself.
inline const at::Tensor& unwrap(const at::Tensor& tensor) {
  const CompositeCompliantTensor* wrapper = as_wrapper(tensor);
  return wrapper == nullptr ? tensor : wrapper->element();
}
void unwrap(const at::Tensor&& tensor) = delete;

}  // namespace cct
