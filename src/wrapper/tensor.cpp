#include "wrapper/tensor.h"

#include "base/python.h"
#include "wrapper/referee.h"
#include "wrapper/storage.h"

namespace cct {
namespace {

std::atomic<bool> is_shown_to_python = false;

// The same data and metadata in a TensorImpl of its own.
at::Tensor twin_of(const at::Tensor& tensor) {
  return at::Tensor(tensor.unsafeGetTensorImpl()->shallow_copy_and_detach(
      c10::VariableVersion(0), /*allow_tensor_metadata_change=*/true));
}

// So that a guard in Python tells a wrapper from a plain tensor, as one in C++ does.
void show_as_subclass(const at::Tensor& wrapper) {
  if (python() != nullptr && is_shown_to_python) python()->give_subclass_type(wrapper);
}

template <class Value>
std::string changed(std::string_view what, const Value& from, const Value& to) {
  return c10::str(what, " changed from ", from, " to ", to);
}

}  // namespace

CompositeCompliantTensor::CompositeCompliantTensor(at::Tensor element)
    : TensorImpl(element.key_set(), element.dtype(), element.device()),
      element_(std::move(element)) {
  follow_element();
}

void CompositeCompliantTensor::follow_element() {
  const TensorImpl& element = *element_.unsafeGetTensorImpl();
  key_set_ = element.key_set().remove(c10::DispatchKey::ZeroTensor).add(kWrapperKey) |
             c10::DispatchKeySet(kSubclassMarker);
  data_type_ = element.dtype();
  set_custom_sizes_strides(SizesStridesPolicy::Default);
  if (element.layout() == c10::kStrided) {
    set_sizes_and_strides(element.sizes(), element.strides(), element.storage_offset());
  } else {
    set_sizes_contiguous(element.sizes());
  }
  storage_ = closed_storage();
  stand_in_ = {};
  is_open_ = false;
  const Referee* referee = Referee::current();
  if (referee != nullptr && referee->answers_overlap_queries()) {
    set_custom_sizes_strides(SizesStridesPolicy::CustomSizes);
  }
}

// An empty tensor has no memory to reach, and its data pointer is null in any subclass.
const c10::Storage& CompositeCompliantTensor::closed_storage() const {
  return numel_ == 0 ? empty_storage() : sealed_storage();
}

void CompositeCompliantTensor::open_to_overlap_query(bool is_open) const {
  if (is_open == is_open_ || !element_.has_storage()) return;
  is_open_ = is_open;
  const_cast<c10::Storage&>(storage_) =
      is_open ? stand_in_for(element_.storage()) : closed_storage();
}

int64_t CompositeCompliantTensor::numel_custom() const {
  open_to_overlap_query(is_in_overlap_query());
  return numel_;
}

c10::SymInt CompositeCompliantTensor::sym_numel_custom() const { return numel_custom(); }

bool CompositeCompliantTensor::has_storage() const {
  if (is_open_) open_to_overlap_query(is_in_overlap_query());
  return TensorImpl::has_storage();
}

std::optional<std::string> CompositeCompliantTensor::drift() const {
  const TensorImpl& element = *element_.unsafeGetTensorImpl();
  if (sizes() != element.sizes()) return changed("sizes", element.sizes(), sizes());
  if (dtype() != element.dtype()) return changed("dtype", element.dtype(), dtype());
  if (is_conj() != element.is_conj()) return "conjugate bit changed";
  if (is_neg() != element.is_neg()) return "negative bit changed";
  if (element.layout() != c10::kStrided) return std::nullopt;
  if (strides() != element.strides()) return changed("strides", element.strides(), strides());
  if (storage_offset() != element.storage_offset()) {
    return changed("storage offset", element.storage_offset(), storage_offset());
  }
  if (!is_open_ && !is_wrapper_storage(storage_)) return "storage changed";
  return std::nullopt;
}

const c10::Storage& CompositeCompliantTensor::storage() const {
  open_to_overlap_query(false);
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  if (!element_.has_storage() || (!lend_stand_in(caller) && numel() > 0)) return storage_;
  if (!stand_in_) stand_in_ = stand_in_for(element_.storage());
  return stand_in_;
}

void CompositeCompliantTensor::release_resources() {
  TensorImpl::release_resources();
  element_.reset();
  stand_in_ = {};
}

void CompositeCompliantTensor::shallow_copy_from(const c10::intrusive_ptr<TensorImpl>& source) {
  const at::Tensor tensor(source);
  element_ = twin_of(unwrap(tensor));
  follow_element();
}

c10::intrusive_ptr<c10::TensorImpl> CompositeCompliantTensor::shallow_copy_and_detach(
    const c10::VariableVersion& version, bool allow_changes) const {
  auto copy = c10::make_intrusive<CompositeCompliantTensor>(twin_of(element_));
  open_to_overlap_query(false);
  // From this and not from the element, so that a drift is not lost.
  copy_tensor_metadata(this, copy.get(), version, allow_changes);
  copy->refresh_numel();
  show_as_subclass(at::Tensor(copy));
  return copy;
}

c10::intrusive_ptr<c10::TensorImpl> CompositeCompliantTensor::shallow_copy_and_detach(
    c10::VariableVersion&& version, bool allow_changes) const {
  return shallow_copy_and_detach(std::as_const(version), allow_changes);
}

c10::Layout CompositeCompliantTensor::layout_impl() const { return element_.layout(); }

const char* CompositeCompliantTensor::tensorimpl_type_name() const {
  return "CompositeCompliantTensor";
}

ShownAsSubclass::ShownAsSubclass(bool is_shown)
    : was_shown_(is_shown_to_python.exchange(is_shown)) {}

ShownAsSubclass::~ShownAsSubclass() { is_shown_to_python = was_shown_; }

bool is_wrappable(const at::Tensor& tensor) {
  return tensor.defined() && !tensor.is_quantized() && !tensor.is_nested() && !tensor.is_mkldnn() &&
         !has_wrapper_key(tensor);
}

at::Tensor wrap(at::Tensor tensor) {
  if (!is_wrappable(tensor)) return tensor;
  if (tensor.use_count() > 1) tensor = twin_of(tensor);
  at::Tensor wrapper = at::detail::make_tensor<CompositeCompliantTensor>(std::move(tensor));
  show_as_subclass(wrapper);
  return wrapper;
}

}  // namespace cct
