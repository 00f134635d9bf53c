#include "subject/slots.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <absl/strings/str_cat.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/FunctionRef.h>

#include <cstring>
#include <map>

#include "base/python.h"
#include "subject/operators.h"
#include "subject/vast_memory.h"

namespace cct {
namespace {

bool is_slot(const at::Tensor& tensor) {
  return tensor.defined() && !tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

bool may_hold_tensors(const c10::IValue& value) {
  if (value.isList()) return !value.toListRef().empty() && !value.toListRef().front().isScalar();
  return value.isTensor() || value.isTuple() || value.isGenericDict();
}

using TensorVisitor =
    c10::function_ref<void(const at::Tensor&, const std::string& path, std::optional<size_t>)>;

void visit_tensors(const c10::IValue& value, const std::string& path, TensorVisitor visit,
                   std::optional<size_t> element = std::nullopt) {
  if (value.isTensor()) {
    visit(value.toTensor(), path, element);
  } else if (value.isGenericDict()) {
    for (const auto& item : value.toGenericDict()) {
      visit_tensors(item.value(), c10::str(path, "[", item.key(), "]"), visit);
    }
  } else if (may_hold_tensors(value)) {
    const c10::ArrayRef<c10::IValue> items =
        value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
    for (size_t i = 0; i < items.size(); ++i) {
      visit_tensors(items[i], absl::StrCat(path, "[", i, "]"), visit, i);
    }
  }
}

std::vector<NamedTensor> stored_in_arguments(const c10::IValue& last_result) {
  std::vector<NamedTensor> stored;
  if (!last_result.isGenericDict()) return stored;
  for (const auto& item : last_result.toGenericDict()) {
    const bool is_stored = item.key().isString() && item.key().toStringRef().starts_with("after(");
    if (!is_stored || !item.value().isTensor()) return {};
    stored.push_back({item.key().toStringRef(), item.value().toTensor()});
  }
  return stored;
}

// Goes through the tensors in the order that `visit_tensors` does.
c10::IValue map_value(const c10::IValue& value,
                      c10::function_ref<at::Tensor(const at::Tensor&)> function) {
  if (!may_hold_tensors(value)) return value;
  if (value.isTensor()) return is_slot(value.toTensor()) ? function(value.toTensor()) : value;
  if (value.isList()) {
    c10::impl::GenericList list(value.toList().elementType());
    list.reserve(value.toListRef().size());
    for (const c10::IValue& item : value.toListRef()) list.push_back(map_value(item, function));
    return list;
  }
  if (value.isTuple()) {
    Stack items;
    for (const c10::IValue& item : value.toTupleRef().elements()) {
      items.push_back(map_value(item, function));
    }
    return c10::ivalue::Tuple::create(std::move(items));
  }
  const c10::impl::GenericDict dict = value.toGenericDict().copy();
  for (const auto& item : dict) item.setValue(map_value(item.value(), function));
  return dict;
}

bool is_strided_on_storage(const at::Tensor& tensor) {
  return is_dense(tensor) && !tensor.is_lazy() && !at::isTensorSubclassLike(tensor);
}

c10::Storage copy_storage(const c10::Storage& storage) {
  if (storage.device_type() != c10::kCPU) return bytes_of(storage).clone().storage();
  c10::Storage copy(c10::Storage::use_byte_size_t(), storage.nbytes(), c10::GetCPUAllocator(),
                    /*resizable=*/true);
  if (storage.nbytes() > 0) std::memcpy(copy.mutable_data(), storage.data(), storage.nbytes());
  return copy;
}

// `like`'s sizes, strides, offset and bits on other storage.
at::Tensor on_storage(c10::Storage storage, caffe2::TypeMeta dtype, const at::Tensor& like) {
  auto impl = c10::make_intrusive<c10::TensorImpl>(std::move(storage), like.key_set(), dtype);
  impl->set_sizes_and_strides(like.sizes(), like.strides(), like.storage_offset());
  return at::Tensor(std::move(impl));
}

bool is_dtype(const c10::Argument& argument) {
  const c10::TypePtr& type = argument.real_type();
  const bool optional = type->kind() == c10::TypeKind::OptionalType;
  return (optional ? type->containedType(0) : type)->kind() == c10::TypeKind::ScalarTypeType;
}

}  // namespace

Tensors tensors_of(const NamedTensors& named) {
  Tensors tensors(named.size());
  std::ranges::transform(named, tensors.begin(), &NamedTensor::tensor);
  return tensors;
}

std::vector<NamedTensor> flatten_outputs(const Stack& values) {
  std::vector<NamedTensor> tensors;
  const std::vector<NamedTensor> stored =
      values.empty() ? tensors : stored_in_arguments(values.back());
  const size_t count = values.size() - (stored.empty() ? 0 : 1);
  for (size_t i = 0; i < count; ++i) {
    visit_tensors(values[i], count == 1 ? "output" : absl::StrCat("output[", i, "]"),
                  [&](const at::Tensor& tensor, const std::string& path, auto /*element*/) {
                    tensors.push_back({path, tensor});
                  });
  }
  tensors.insert(tensors.end(), stored.begin(), stored.end());
  return tensors;
}

Inputs::Inputs(const Subject& subject, const Sample& sample, const std::vector<NamedTensor>& state)
    : sample_(&sample) {
  const c10::FunctionSchema* schema = subject.schema();
  TORCH_CHECK(schema == nullptr || schema->arguments().size() == sample.args.size(), "sample '",
              sample.name, "' does not have every argument of ", subject.name(),
              "; make it with cct::make_sample");
  for (size_t i = 0; i < sample.args.size(); ++i) {
    if (!may_hold_tensors(sample.args[i])) continue;
    const bool written = schema != nullptr && is_written(schema->arguments()[i]);
    visit_tensors(
        sample.args[i], subject.argument_name(i),
        [&](const at::Tensor& tensor, const std::string& path, std::optional<size_t> element) {
          if (is_slot(tensor)) slots_.push_back({path, tensor, written, i, element});
        });
  }
  state_begin_ = slots_.size();
  for (const NamedTensor& item : state) {
    slots_.push_back({.name = item.name, .tensor = item.tensor, .argument = sample.args.size()});
  }
}

Tensors Inputs::copies() const { return copy_slots(slots_); }

Stack Inputs::arguments(c10::ArrayRef<at::Tensor> tensors) const {
  Stack args;
  args.reserve(sample_->args.size());
  size_t next = 0;
  for (const c10::IValue& arg : sample_->args) {
    args.push_back(map_value(arg, [&](const at::Tensor& /*slot*/) { return tensors[next++]; }));
  }
  return args;
}

Stack Inputs::call(Instance& instance, c10::ArrayRef<at::Tensor> tensors) const {
  return through_python([&] { return instance.call(arguments(tensors), state_among(tensors)); });
}

void Inputs::mark_written(Instance& instance) {
  const Tensors tensors = copies();
  try {
    call(instance, tensors);
  } catch (const std::exception&) {
    // It may differentiate its arguments, as a gradient penalty does. If so, it cannot write them.
    Tensors differentiable = copies();
    require_grad(differentiable);
    call(instance, differentiable);
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (tensors[i].defined() && tensors[i]._version() > 0) slots_[i].written = true;
  }
}

Tensors Inputs::require_grad(Tensors& tensors) const {
  Tensors leaves(tensors.size());
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (!slots_[i].tensor.requires_grad()) continue;
    if (slots_[i].written) {
      // Copying into it, where `clone` would make a new one, keeps its strides and its aliases.
      leaves[i] = tensors[i].clone().set_requires_grad(true);
      tensors[i].copy_(leaves[i]);
    } else {
      leaves[i] = tensors[i].set_requires_grad(true);
    }
  }
  return leaves;
}

Tensors copy_tensors(c10::ArrayRef<at::Tensor> tensors) {
  Tensors copies;
  copies.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.defined() || !is_strided_on_storage(tensor)) {
      copies.push_back(tensor.defined() ? tensor.detach().clone() : tensor);
      continue;
    }
    size_t alias = 0;
    while (!tensors[alias].defined() || !tensors[alias].has_storage() ||
           tensors[alias].storage().unsafeGetStorageImpl() !=
               tensor.storage().unsafeGetStorageImpl()) {
      ++alias;
    }
    const bool copies_elements = is_scattered(tensors[alias]);
    c10::Storage storage = alias < copies.size() ? copies[alias].storage()
                           : copies_elements     ? vast_storage(tensor.storage().nbytes())
                                                 : copy_storage(tensor.storage());
    copies.push_back(on_storage(std::move(storage), tensor.dtype(), tensor));
    // Through another tensor, so that the copy's version stays 0.
    if (copies_elements)
      on_storage(copies.back().storage(), tensor.dtype(), tensor).copy_(tensor.detach());
  }
  return copies;
}

Stack snapshot_of(const Stack& values, bool with_grad) {
  Tensors copies = copy_tensors(slot_tensors_in(values));
  size_t next = 0;
  return map_tensors(values, [&](const at::Tensor& tensor) {
    return copies[next++].requires_grad_(with_grad && tensor.requires_grad());
  });
}

bool have_same_strides(const at::Tensor& a, const at::Tensor& b) {
  for (int64_t dim = 0; a.numel() > 0 && dim < a.dim(); ++dim) {
    if (a.size(dim) > 1 && a.stride(dim) != b.stride(dim)) return false;
  }
  return true;
}

Tensors copy_results(Tensors results) {
  for (at::Tensor& tensor : results) {
    if (tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested())
      tensor = copy_tensors(tensor).front();
  }
  return results;
}

// Without `set_`, which a backend may lack.
at::Tensor elements_of(const c10::Storage& storage, c10::ScalarType dtype) {
  const c10::DispatchKeySet keys(c10::computeDispatchKey(dtype, at::kStrided, storage.device()));
  auto impl = c10::make_intrusive<c10::TensorImpl>(c10::Storage(storage), keys,
                                                   c10::scalarTypeToTypeMeta(dtype));
  impl->set_sizes_contiguous(static_cast<int64_t>(storage.nbytes() / c10::elementSize(dtype)));
  return at::Tensor(std::move(impl));
}

Tensors copy_slots(const std::vector<Slot>& slots) {
  c10::SmallVector<at::Tensor, 8> tensors;
  for (const Slot& slot : slots) tensors.push_back(slot.tensor);
  return copy_tensors(tensors);
}

NamedTensors named_after_call(const std::vector<Slot>& slots, const Tensors& tensors) {
  NamedTensors named(tensors.size());
  for (size_t i = 0; i < named.size(); ++i) named[i] = {"after(" + slots[i].name + ")", tensors[i]};
  return named;
}

Stack map_tensors(const Stack& values,
                  const std::function<at::Tensor(const at::Tensor&)>& function) {
  Stack mapped;
  mapped.reserve(values.size());
  for (const c10::IValue& value : values) mapped.push_back(map_value(value, function));
  return mapped;
}

Tensors slot_tensors_in(const Stack& values) {
  Tensors tensors;
  map_tensors(values, [&](const at::Tensor& tensor) { return tensors.emplace_back(tensor); });
  return tensors;
}

TensorChange by_storage(TensorChange change) {
  // It holds each storage, so that no other gets its address.
  using Key = std::pair<const c10::StorageImpl*, c10::ScalarType>;
  const auto known = std::make_shared<std::map<Key, std::pair<c10::Storage, at::Tensor>>>();
  return [known, change = std::move(change)](const at::Tensor& tensor) {
    if (!tensor.defined() || !is_inexact(tensor)) return tensor;
    if (!is_strided_on_storage(tensor) || is_scattered(tensor)) {
      return change(is_strided_on_storage(tensor) ? tensor.detach().clone() : tensor.detach())
          .requires_grad_(tensor.requires_grad());
    }
    auto& [storage, whole] =
        (*known)[{tensor.storage().unsafeGetStorageImpl(), tensor.scalar_type()}];
    if (!whole.defined()) {
      storage = tensor.storage();
      whole = change(whole_storage_of(tensor));
    }
    if (whole.storage().is_alias_of(storage)) return tensor;
    return on_storage(whole.storage(), whole.dtype(), tensor)
        .requires_grad_(tensor.requires_grad());
  };
}

c10::ScalarType widened(c10::ScalarType dtype, c10::ScalarType real) {
  const bool is_complex = c10::isComplexType(dtype);
  if (!is_complex && !c10::isFloatingType(dtype)) return dtype;
  const c10::ScalarType wide = is_complex ? c10::toComplexType(real) : real;
  return c10::elementSize(wide) > c10::elementSize(dtype) ? wide : dtype;
}

TensorChange widening(c10::ScalarType real) {
  return by_storage(
      [real](const at::Tensor& whole) { return whole.to(widened(whole.scalar_type(), real)); });
}

Sample widened(const Subject& subject, const Sample& sample, c10::ScalarType real) {
  Sample wide = sample;
  wide.args = map_tensors(sample.args, widening(real));
  if (const c10::FunctionSchema* schema = subject.schema()) {
    for (size_t i = 0; i < wide.args.size(); ++i) {
      c10::IValue& arg = wide.args[i];
      // A float8 argument names a format to quantize to, and a wider one would be another function.
      if (arg.isInt() && is_dtype(schema->arguments().at(i)) &&
          c10::elementSize(arg.toScalarType()) > 1) {
        arg = widened(arg.toScalarType(), real);
      }
    }
  }
  return wide;
}

c10::ScalarType main_dtype(const Sample& sample) {
  std::optional<c10::ScalarType> dtype;
  for (const c10::IValue& arg : sample.args) {
    map_value(arg, [&](const at::Tensor& tensor) {
      if (!dtype && is_inexact(tensor)) {
        dtype = tensor.scalar_type();
      }
      return tensor;
    });
  }
  return dtype.value_or(at::kFloat);
}

c10::Device main_device(const Sample& sample) {
  c10::Device device = c10::kCPU;
  bool has_tensor = false;
  map_tensors(sample.args, [&](const at::Tensor& tensor) {
    if (device.is_cpu()) device = tensor.device();
    has_tensor = true;
    return tensor;
  });
  for (const c10::IValue& arg : sample.args) {
    if (!has_tensor && arg.isDevice()) device = arg.toDevice();
  }
  return device;
}

}  // namespace cct
