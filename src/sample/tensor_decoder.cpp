#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <absl/strings/str_join.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/safe_numerics.h>
#include <c10/util/strides.h>

#include <cstring>

#include "base/json.h"
#include "sample/elements.h"
#include "sample/tensor_codec.h"

namespace cct {
namespace {

constexpr size_t kMaxDimensions = 64;

std::string bracketed(const Ints& values) { return "[" + absl::StrJoin(values, ", ") + "]"; }

std::byte* start_of(const c10::Storage& storage) {
  return static_cast<std::byte*>(storage.mutable_data());
}

int64_t as_count(const Json& json) {
  const int64_t count = as_int(json);
  if (count < 0) refuse_value("0 or more", json);
  return count;
}

Ints as_counts(const Json& json) {
  Ints counts = as_ints(json);
  if (counts.size() > kMaxDimensions) refuse("more than ", kMaxDimensions, " dimensions");
  if (std::ranges::any_of(counts, [](int64_t count) { return count < 0; })) {
    refuse_value("integers that are 0 or more", json);
  }
  return counts;
}

Domain as_range(const Json& json) {
  if (!json.IsArray() || json.Size() != 2) refuse_value("[low, high]", json);
  const Domain domain{.low = as_double(json[0]), .high = as_double(json[1])};
  constexpr double kLargest = 1e15;
  if (!(-kLargest <= domain.low && domain.low < domain.high && domain.high <= kLargest)) {
    refuse_value("[low, high] with low < high, both within 1e15 of zero", json);
  }
  return domain;
}

// a * b + c, for counts.
int64_t multiply_add(int64_t a, int64_t b, int64_t c = 0) {
  int64_t product = 0;
  if (c10::mul_overflows(a, b, &product) || product > std::numeric_limits<int64_t>::max() - c) {
    refuse("the sizes and strides overflow 64 bits");
  }
  return product + c;
}

// The sizes that the nesting of `values` shows along its first elements.
Ints nested_sizes(const Json& values, c10::ScalarType dtype) {
  Ints sizes;
  for (const Json* level = &values; level->IsArray(); level = level->Begin()) {
    sizes.push_back(level->Size());
    if (level->Empty()) return sizes;
  }
  if (c10::isComplexType(dtype)) {
    if (sizes.empty() || sizes.back() != 2) refuse_value("[re, im] pairs", values);
    sizes.pop_back();
  }
  return sizes;
}

struct ValueReader {
  ElementCodec codec{};
  size_t item_size = 0;
  std::byte* next = nullptr;

  void read(const Json& values, at::IntArrayRef sizes) {
    if (sizes.empty()) {
      codec.read(values, next);
      next += item_size;
      return;
    }
    if (!values.IsArray() || values.Size() != sizes[0]) {
      refuse_value(absl::StrCat("a row of ", sizes[0], ", like the first"), values);
    }
    for (const Json& row : values.GetArray()) read(row, sizes.slice(1));
  }
};

// Fills a contiguous tensor from flat or nested values.
void read_values(const Json& values, const at::Tensor& tensor) {
  const c10::ScalarType dtype = tensor.scalar_type();
  const Ints nesting = nested_sizes(values, dtype);
  const Ints sizes = tensor.sizes().vec();
  if (nesting.size() <= 1) {
    const int64_t count = nesting.empty() ? 1 : nesting[0];
    if (count != tensor.numel()) {
      refuse("sizes ", bracketed(sizes), " take ", tensor.numel(), ", but there are ", count);
    }
  } else {
    const bool ends_empty = nesting.back() == 0 && nesting.size() <= sizes.size();
    if (tensor.sizes().slice(0, ends_empty ? nesting.size() : sizes.size()) != nesting) {
      refuse("they are nested as ", bracketed(nesting), ", but the sizes are ", bracketed(sizes));
    }
  }
  ValueReader{element_codec(dtype), c10::elementSize(dtype), start_of(tensor.storage())}.read(
      values, nesting);
}

// Makes the storage at least this large. New bytes are zero.
void grow(c10::Storage& storage, size_t size) {
  const size_t old_size = storage ? storage.nbytes() : 0;
  if (storage && size <= old_size) return;
  c10::DataPtr data = c10::GetCPUAllocator()->allocate(size);
  if (size > 0) std::memset(data.get(), 0, size);
  if (old_size > 0) std::memcpy(data.get(), storage.data(), old_size);
  if (!storage) storage = c10::Storage({}, 0, c10::GetCPUAllocator(), /*resizable=*/true);
  storage.set_data_ptr_noswap(std::move(data));
  storage.set_nbytes(size);
}

// Copies contiguous `values` to where `target` keeps each. Values that a file gave must agree where
// they overlap, and random ones give way to them.
void scatter(const at::Tensor& values, bool are_given, const at::Tensor& target,
             std::vector<bool>& given) {
  const size_t item_size = values.itemsize();
  const std::byte* source = start_of(values.storage());
  std::byte* memory = start_of(target.storage());
  for (int64_t index = 0; index < values.numel(); ++index) {
    int64_t element = target.storage_offset();
    for (int64_t dim = target.dim() - 1, rest = index; dim >= 0; rest /= target.size(dim--)) {
      element += rest % target.size(dim) * target.stride(dim);
    }
    for (size_t byte = element * item_size; byte < (element + 1) * item_size; ++byte, ++source) {
      if (are_given && given[byte] && memory[byte] != *source) {
        refuse("value ", index, " shares its memory with an earlier one, and differs from it");
      }
      if (!given[byte]) memory[byte] = *source;
      if (are_given) given[byte] = true;
    }
  }
}

}  // namespace

struct TensorDecoder::Geometry {
  Geometry(const Json& json, c10::ScalarType dtype) {
    const Json* values = find_member(json, "values");
    sizes = values != nullptr && !json.HasMember("sizes") ? nested_sizes(*values, dtype)
                                                          : member(json, "sizes", as_counts);
    // Contiguous strides must not overflow, even in an empty tensor.
    for (const int64_t size : sizes) numel = multiply_add(numel, std::max<int64_t>(size, 1));
    if (contains(sizes, 0)) numel = 0;

    const auto contiguous = c10::contiguous_strides(sizes);
    strides = member_or(json, "strides", as_counts, Ints(contiguous.begin(), contiguous.end()));
    if (strides.size() != sizes.size()) {
      refuse("there are ", sizes.size(), " sizes but ", strides.size(), " strides");
    }
    offset = member_or(json, "offset", as_count, int64_t{0});
    extent = offset;
    if (numel == 0) return;
    extent = multiply_add(1, 1, extent);
    for (size_t i = 0; i < sizes.size(); ++i) {
      extent = multiply_add(sizes[i] - 1, strides[i], extent);
    }
  }

  Ints sizes;
  Ints strides;
  int64_t offset = 0;
  int64_t numel = 1;
  int64_t extent = 0;  // The elements that its storage needs.
};

bool is_tensor_json(const Json& json) {
  return find_member(json, "tensor") || find_member(json, "sparse");
}

TensorDecoder::TensorDecoder(uint64_t seed, int64_t max_elements)
    : random_(seed), max_elements_(max_elements), elements_left_(max_elements) {}

at::Tensor TensorDecoder::decode(const Json& json) {
  if (find_member(json, "dtype") != nullptr) refuse("put it inside {\"tensor\": ...}");
  check_keys(json, {"tensor", "sparse"});
  if (json.MemberCount() != 1) refuse_value("{\"tensor\": ...}", json);
  if (const Json* parts = find_member(json, "sparse")) return sparse(*parts);
  return json["tensor"].IsNull() ? at::Tensor() : dense(json["tensor"]);
}

void TensorDecoder::spend(int64_t elements) {
  if (elements > elements_left_) {
    refuse("the case's tensors have more than the limit of ", max_elements_, " elements");
  }
  elements_left_ -= elements;
}

at::Tensor TensorDecoder::dense(const Json& json) {
  check_keys(json, {"dtype", "sizes", "values", "strides", "requires_grad", "range", "offset",
                    "storage", "memory", "conj", "neg"});
  const c10::ScalarType dtype = member(json, "dtype", as_dtype);
  const Geometry geometry(json, dtype);
  spend(std::max(geometry.numel, geometry.extent));

  // The file has the values that a reader sees, and memory those before the lazy bits apply.
  const bool conj = member_or(json, "conj", as_bool, false);
  const bool neg = member_or(json, "neg", as_bool, false);
  if (conj && !c10::isComplexType(dtype)) refuse("\"conj\" needs a complex dtype");
  at::Tensor tensor = logical_values(json, geometry, dtype);
  if (conj) tensor = tensor.conj_physical();
  if (neg) tensor = tensor.neg();
  if (tensor.strides() != geometry.strides || geometry.offset != 0 || json.HasMember("storage") ||
      json.HasMember("memory")) {
    tensor = placed(json, geometry, tensor);
  }
  if (conj) tensor._set_conj(true);
  if (neg) tensor._set_neg(true);

  if (member_or(json, "requires_grad", as_bool, false)) {
    if (!tensor.is_floating_point() && !tensor.is_complex()) {
      refuse("a tensor of dtype ", dtype_name(dtype), " cannot require grad");
    }
    tensor.set_requires_grad(true);
  }
  return tensor;
}

at::Tensor TensorDecoder::logical_values(const Json& json, const Geometry& geometry,
                                         c10::ScalarType dtype) {
  element_codec(dtype);
  const Json* values = find_member(json, "values");
  if (values == nullptr) {
    if (json.HasMember("memory")) refuse(R"("memory" needs "values" too)");
    return random_.tensor(geometry.sizes, dtype, member_or(json, "range", as_range, Domain{}));
  }
  if (json.HasMember("range")) refuse(R"("range" is for random values, but there are "values")");
  at::Tensor tensor = at::detail::empty_cpu(geometry.sizes, dtype);
  within([&] { read_values(*values, tensor); }, "\"values\"");
  return tensor;
}

at::Tensor TensorDecoder::placed(const Json& json, const Geometry& geometry,
                                 const at::Tensor& values) {
  Memory own;
  Memory& memory =
      json.HasMember("storage") ? shared_[member(json, "storage", as_nonempty_string)] : own;
  if (const Json* elements = find_member(json, "memory")) {
    if (memory.storage) refuse("\"memory\" belongs on the first tensor of its storage");
    if (!elements->IsArray()) refuse_value("an array for \"memory\"", *elements);
    const int64_t count = elements->Size();
    spend(count);
    const at::Tensor flat = at::detail::empty_cpu({count}, values.scalar_type());
    within([&] { read_values(*elements, flat); }, "\"memory\"");
    memory.storage = flat.storage();
  }
  grow(memory.storage, geometry.extent * values.itemsize());
  memory.given.resize(memory.storage.nbytes());

  auto tensor = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(memory.storage), c10::DispatchKeySet(c10::DispatchKey::CPU), values.dtype());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(geometry.sizes, geometry.strides,
                                                      std::optional(geometry.offset));
  scatter(values, json.HasMember("values"), tensor, memory.given);
  return tensor;
}

at::Tensor TensorDecoder::sparse(const Json& json) {
  const c10::Layout layout = member(json, "layout", as_layout);
  const Ints sizes = member(json, "sizes", as_counts);
  const auto part = [&](std::string_view key) {
    return member(json, key, [&](const Json& spec) { return dense(spec).detach(); });
  };
  const at::Tensor values = part("values");
  const at::Tensor indices = part("indices");
  const auto options = values.options().layout(layout);

  at::Tensor tensor;
  if (layout == c10::kSparse) {
    check_keys(json, {"layout", "sizes", "indices", "values", "coalesced", "requires_grad"});
    const bool coalesced = member_or(json, "coalesced", as_bool, false);
    at::_validate_sparse_coo_tensor_args(indices, values, sizes, coalesced);
    tensor = at::sparse_coo_tensor(indices, values, sizes, options, coalesced);
  } else {
    check_keys(json,
               {"layout", "sizes", "compressed_indices", "indices", "values", "requires_grad"});
    const at::Tensor compressed = part("compressed_indices");
    at::_validate_sparse_compressed_tensor_args(compressed, indices, values, sizes, layout);
    tensor = at::sparse_compressed_tensor(compressed, indices, values, sizes, options);
  }
  return tensor.requires_grad_(member_or(json, "requires_grad", as_bool, false));
}

}  // namespace cct
