#include "wrapper/result_cache.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cstring>

#include "subject/slots.h"

namespace cct {
namespace {

constexpr size_t kLargestStorage = size_t{1} << 20;
constexpr size_t kMostBytes = size_t{1} << 25;

bool is_small_and_dense(const at::Tensor& tensor) {
  return tensor.is_cpu() && tensor.key_set().has(c10::DispatchKey::Dense) &&
         !tensor._is_zerotensor() && !at::isTensorSubclassLike(tensor) && tensor.has_storage() &&
         tensor.storage().nbytes() <= kLargestStorage;
}

// In one piece, since this runs for every argument of every call.
template <class... Values>
void append(std::string& key, const Values&... values) {
  // NOLINTBEGIN(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  std::array<char, (sizeof(values) + ...)> bytes;
  char* next = bytes.data();
  ((std::memcpy(next, &values, sizeof(values)), next += sizeof(values)), ...);
  // NOLINTEND(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  key.append(bytes.data(), bytes.size());
}

bool append_tensor(std::string& key, const at::Tensor& tensor) {
  append(key, 't', tensor.key_set());
  if (!tensor.defined()) return true;
  if (!is_small_and_dense(tensor)) return false;
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const c10::Storage& storage = impl.unsafe_storage();
  // A kernel may leave out what only a backward would need.
  const bool wants_grad = impl.requires_grad() && c10::GradMode::is_enabled();
  append(key, tensor.scalar_type(), impl.is_wrapped_number(), wants_grad, impl.dim(),
         impl.storage_offset(), storage.nbytes());
  for (const at::IntArrayRef part : {impl.sizes(), impl.strides()}) {
    key.append(reinterpret_cast<const char*>(part.data()), part.size() * sizeof(int64_t));
  }
  if (storage.nbytes() > 0) key.append(static_cast<const char*>(storage.data()), storage.nbytes());
  return true;
}

// Returns false for a value that has no place in a key.
bool append_value(std::string& key, const c10::IValue& value) {
  if (value.isTensor()) return append_tensor(key, value.toTensor());
  if (value.isList()) {
    append(key, 'l', value.toListRef().size());
    return std::ranges::all_of(value.toListRef(),
                               [&](const c10::IValue& item) { return append_value(key, item); });
  }
  if (value.isInt()) {
    append(key, 'i', value.toInt());
  } else if (value.isDouble()) {
    append(key, 'd', value.toDouble());
  } else if (value.isComplexDouble()) {
    append(key, 'c', value.toComplexDouble());
  } else if (value.isBool()) {
    append(key, 'b', value.toBool());
  } else if (value.isString()) {
    append(key, 's', value.toStringRef().size());
    key.append(value.toStringRef());
  } else {
    key.push_back('n');
    return value.isNone() || (value.isDevice() && value.toDevice().is_cpu());
  }
  return true;
}

bool make_key(std::string& key, const c10::OperatorHandle& op,
              std::span<const c10::IValue> arguments) {
  key.clear();
  append(key, &op.schema());
  return std::ranges::all_of(arguments,
                             [&](const c10::IValue& value) { return append_value(key, value); });
}

}  // namespace

void ResultCache::call(const c10::OperatorHandle& op, Stack& stack,
                       c10::function_ref<void()> make_call) {
  const std::span<const c10::IValue> arguments = arguments_of(op, stack);
  if (!make_key(key_, op, arguments)) {
    make_call();
    return;
  }
  if (const auto found = results_.find(key_); found != results_.end()) {
    stack.resize(stack.size() - arguments.size());
    for (at::Tensor& copy : copy_tensors(found->second)) stack.emplace_back(std::move(copy));
    return;
  }
  const std::string key = key_;
  const c10::SmallVector<c10::IValue, 8> given(arguments.begin(), arguments.end());
  make_call();
  // Some kernels write an argument that their schema does not mark, as batch norm's do.
  if (bytes_ < kMostBytes && make_key(key_, op, given) && key_ == key) {
    store(key, given, results_of(op, stack));
  }
}

void ResultCache::store(const std::string& key, c10::ArrayRef<c10::IValue> arguments,
                        std::span<const c10::IValue> results) {
  c10::SmallVector<at::Tensor, 4> tensors;
  for (const c10::IValue& result : results) {
    const at::Tensor& tensor = tensors.emplace_back(result.toTensor());
    if (!tensor.defined()) continue;
    const auto is_its_alias = [&](const at::Tensor& other) { return tensor.is_alias_of(other); };
    if (!is_small_and_dense(tensor) || any_tensor(arguments, is_its_alias)) return;
    bytes_ += tensor.storage().nbytes();
  }
  bytes_ += key.size();
  results_.emplace(key, copy_tensors(tensors));
}

}  // namespace cct
