#include <ATen/ATen.h>
#include <ATen/SparseCsrTensorUtils.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <c10/util/strides.h>

#include <algorithm>

#include "base/json.h"
#include "sample/elements.h"
#include "sample/tensor_codec.h"
#include "subject/slots.h"

namespace cct {
namespace {

// Operators such as as_strided read between a tensor's elements. A small storage is written whole
// for their sake; a slice of a large one would drown in it.
constexpr size_t kMaxWholeStorage = 4096;

const c10::StorageImpl* storage_of(const at::Tensor& tensor) {
  const bool has_one = tensor.defined() && tensor.layout() == c10::kStrided && tensor.has_storage();
  return has_one ? tensor.storage().unsafeGetStorageImpl() : nullptr;
}

Json write_elements(const void* data, size_t count, c10::ScalarType dtype) {
  const ElementCodec codec = element_codec(dtype);
  return to_json(std::views::iota(size_t{0}, count), [&](size_t i) {
    return codec.write(static_cast<const std::byte*>(data) + (i * c10::elementSize(dtype)));
  });
}

Json logical_values(const at::Tensor& tensor) {
  const at::Tensor flat = tensor.detach().resolve_conj().resolve_neg().contiguous().cpu();
  return write_elements(flat.const_data_ptr(), flat.numel(), flat.scalar_type());
}

size_t storage_elements(const at::Tensor& tensor) {
  return tensor.storage().nbytes() / tensor.itemsize();
}

// False when the tensor's values surely determine its whole storage.
bool leaves_gaps(const at::Tensor& tensor) {
  at::Tensor distinct = tensor.detach();
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0 && tensor.size(dim) > 1) distinct = distinct.narrow(dim, 0, 1);
  }
  return !distinct.is_non_overlapping_and_dense() ||
         std::cmp_not_equal(distinct.numel(), storage_elements(tensor));
}

}  // namespace

TensorEncoder::TensorEncoder(const Stack& values) {
  std::map<const c10::StorageImpl*, int> users;
  for (const NamedTensor& named : flatten_outputs(values)) {
    const c10::StorageImpl* storage = storage_of(named.tensor);
    if (storage != nullptr && ++users[storage] == 2) shared_.push_back(storage);
  }
}

Json TensorEncoder::encode(const at::Tensor& tensor) {
  if (!tensor.defined()) return json_object("tensor", Json());
  if (tensor.is_nested()) refuse("a nested tensor has no text");
  if (tensor.is_quantized()) refuse("a quantized tensor has no text");
  if (tensor.is_meta()) refuse("a meta tensor has no values");
  if (tensor.is_sparse() || at::sparse_csr::is_sparse_compressed(tensor)) {
    return json_object("sparse", sparse(tensor));
  }
  if (tensor.layout() != c10::kStrided) refuse("an MKL-DNN tensor has no text");
  if (at::isTensorSubclassLike(tensor)) refuse("a tensor subclass has no text");
  if (tensor._is_zerotensor()) refuse("an efficient zero tensor has no text");
  return json_object("tensor", dense(tensor));
}

Json TensorEncoder::dense(const at::Tensor& tensor) {
  Json json = json_object("dtype", dtype_name(tensor.scalar_type()), "sizes", tensor.sizes(),
                          "values", logical_values(tensor));
  if (tensor.strides() != at::IntArrayRef(c10::contiguous_strides(tensor.sizes()))) {
    put(json, "strides", tensor.strides());
  }
  if (tensor.storage_offset() != 0) put(json, "offset", tensor.storage_offset());

  const c10::StorageImpl* storage = storage_of(tensor);
  if (const auto shared = std::ranges::find(shared_, storage); shared != shared_.end()) {
    put(json, "storage", absl::StrCat("s", shared - shared_.begin()));
  }
  if (!contains(seen_, storage) && tensor.is_cpu() &&
      storage_elements(tensor) <= kMaxWholeStorage && leaves_gaps(tensor)) {
    put(json, "memory",
        write_elements(storage->data(), storage_elements(tensor), tensor.scalar_type()));
  }
  if (json.HasMember("storage")) seen_.push_back(storage);

  if (tensor.is_conj()) put(json, "conj", true);
  if (tensor.is_neg()) put(json, "neg", true);
  if (tensor.requires_grad()) put(json, "requires_grad", true);
  return json;
}

Json TensorEncoder::sparse(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.detach();
  Json json = json_object("layout", layout_name(tensor.layout()), "sizes", tensor.sizes());
  if (tensor.is_sparse()) {
    put(json, "indices", dense(plain._indices().clone()));
    put(json, "values", dense(plain._values().clone()));
    if (tensor.is_coalesced()) put(json, "coalesced", true);
  } else {
    const auto [compressed, indices] = at::sparse_csr::getCompressedPlainIndices(plain);
    put(json, "compressed_indices", dense(compressed.clone()));
    put(json, "indices", dense(indices.clone()));
    put(json, "values", dense(plain.values().clone()));
  }
  if (tensor.requires_grad()) put(json, "requires_grad", true);
  return json;
}

}  // namespace cct
