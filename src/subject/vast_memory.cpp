#include "subject/vast_memory.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <sys/mman.h>

#include "base/text.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr size_t kVastBytes = size_t{1} << 30;
constexpr size_t kBytesForEachInUse = 1024;

struct Mapping {
  void* start = nullptr;
  size_t length = 0;
};

void unmap(void* context) {
  const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(context));
  munmap(mapping->start, mapping->length);
}

}  // namespace

c10::Storage vast_storage(size_t bytes, size_t margin) {
  void* start = mmap(nullptr, margin + bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  TORCH_CHECK(start != MAP_FAILED, "cct cannot reserve ", (margin + bytes) >> 30,
              " GB of addresses: lift ulimit -v");
  madvise(start, margin + bytes, MADV_NOHUGEPAGE);
  c10::DataPtr data(static_cast<char*>(start) + margin, new Mapping{start, margin + bytes}, unmap,
                    c10::kCPU);
  return {c10::Storage::use_byte_size_t(), bytes, std::move(data)};
}

bool is_vast(const at::Tensor& tensor) {
  return is_dense(tensor) && tensor.is_cpu() && !at::isTensorSubclassLike(tensor) &&
         tensor.storage().nbytes() > kVastBytes;
}

bool is_scattered(const at::Tensor& tensor) {
  return is_vast(tensor) && tensor.nbytes() < tensor.storage().nbytes() / kBytesForEachInUse &&
         !contains(tensor.strides(), 0);
}

}  // namespace cct
