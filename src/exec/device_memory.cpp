#include "exec/device_memory.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty_ops.h>
#include <ATen/ops/empty_strided_ops.h>
#include <absl/cleanup/cleanup.h>
#include <torch/library.h>

#include <mutex>

#include "exec/device.h"
#include "exec/filled_memory.h"
#include "exec/guarded_memory.h"
#include "exec/quiet.h"
#include "intercept/observer.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr int64_t kWordsOfATail = 1024;
constexpr size_t kMostBytesWithTails = size_t{256} << 20;

struct Tail {
  c10::Storage storage;  // It is kept, so that its memory is not used again.
  void* data;
  size_t size;
  int32_t pattern;
};

struct Tails {
  std::mutex mutex;
  std::vector<Tail> all;
  size_t bytes = 0;
};

Tails& tails() {
  static auto* const kept = new Tails();
  return *kept;
}

thread_local bool is_own_work = false;

// Its calls are no part of any run.
template <class Body>
auto as_own_work(const Body& body) {
  const Unobserved unobserved;
  const c10::impl::ExcludeDispatchKeyGuard plain(
      c10::python_ks | c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  const absl::Cleanup leave = [outer = std::exchange(is_own_work, true)] { is_own_work = outer; };
  return body();
}

void fill_like_the_host(const c10::Storage& storage) {
  const at::TensorBase word = at::detail::empty_cpu({1}, at::kInt);
  elements_of(storage, at::kInt).fill_(*word.const_data_ptr<int32_t>());
  if (const auto rest = static_cast<int64_t>(storage.nbytes() % sizeof(int32_t)); rest > 0)
    bytes_of(storage).slice(0, -rest).fill_(*static_cast<const uint8_t*>(word.const_data_ptr()));
}

// NaN in every floating-point dtype. A kernel may copy one tail to another, so they differ.
int32_t pattern_of_tail(size_t number) {
  if (GuardedMemory::outside() == GuardedMemory::With::Zeros) return 0;
  return static_cast<int32_t>(0x7ff87ff8 + (number % 8) + ((number / 8 % 8) << 16));
}

// The storage keeps its size, and takes over the memory of a longer one.
void add_tail(const c10::Storage& storage) {
  const std::scoped_lock lock(tails().mutex);
  if (storage.nbytes() > GuardedMemory::kLargestTensor || tails().bytes > kMostBytesWithTails)
    return;
  const int32_t pattern = pattern_of_tail(tails().all.size());
  const auto words = static_cast<int64_t>(storage.nbytes() / sizeof pattern) + kWordsOfATail;
  const at::Tensor longer =
      at::full({words}, pattern, at::TensorOptions(storage.device()).dtype(at::kInt));
  tails().bytes += longer.nbytes();
  tails().all.push_back({storage, longer.data_ptr(), storage.nbytes(), pattern});
  storage.set_data_ptr_noswap(std::move(longer.storage().mutable_data_ptr()));
}

// Mends it too, so that each write is found once.
bool was_overwritten(const Tail& tail) {
  if (tail.storage.data() != tail.data) return false;  // It has been resized.
  const size_t words = (tail.size / sizeof tail.pattern) + kWordsOfATail;
  const c10::Storage whole({}, words * sizeof tail.pattern,
                           c10::DataPtr(tail.data, tail.storage.device()));
  const at::Tensor found = bytes_of(whole).slice(0, static_cast<int64_t>(tail.size));
  const at::Tensor expected =
      at::full({kWordsOfATail + 1}, tail.pattern, at::kInt)
          .view(at::kByte)
          .narrow(0, static_cast<int64_t>(tail.size % sizeof tail.pattern), found.numel());
  if (found.cpu().equal(expected)) return false;
  found.copy_(expected);
  return true;
}

at::Tensor prepared(at::Tensor made) {
  if (!is_accelerator(made.device()) || is_own_work || !is_dense(made) ||
      made.storage().nbytes() == 0 || !(FilledMemory::is_on() || GuardedMemory::is_on()))
    return made;
  as_own_work([&] {
    if (GuardedMemory::is_on()) add_tail(made.storage());
    fill_like_the_host(made.storage());
  });
  return made;
}

// As the kernels that they replace, these send the call to the device's own.

at::Tensor prepared_empty(c10::SymIntArrayRef sizes, std::optional<at::ScalarType> dtype,
                          std::optional<at::Layout> layout, std::optional<at::Device> device,
                          std::optional<bool> is_pinned, std::optional<at::MemoryFormat> format) {
  const c10::DispatchKeySet backend(c10::computeDispatchKey(dtype, layout, device));
  return prepared(at::_ops::empty_memory_format::redispatch(backend, sizes, dtype, layout, device,
                                                            is_pinned, format));
}

at::Tensor prepared_empty_strided(c10::SymIntArrayRef sizes, c10::SymIntArrayRef strides,
                                  std::optional<at::ScalarType> dtype,
                                  std::optional<at::Layout> layout,
                                  std::optional<at::Device> device, std::optional<bool> is_pinned) {
  const c10::DispatchKeySet backend(c10::computeDispatchKey(dtype, layout, device));
  return prepared(at::_ops::empty_strided::redispatch(backend, sizes, strides, dtype, layout,
                                                      device, is_pinned));
}

}  // namespace

void watch_device_memory() {
  // Never released: LibTorch's own statics may be gone before ours.
  [[maybe_unused]] static const auto* const kernels = [] {
    const Quiet of_overriding;
    auto* library = new torch::Library(torch::Library::IMPL, "aten",
                                       c10::DispatchKey::BackendSelect, __FILE__, __LINE__);
    library->impl("empty.memory_format", TORCH_FN(prepared_empty));
    library->impl("empty_strided", TORCH_FN(prepared_empty_strided));
    return library;
  }();
}

const void* find_overwritten_tail() {
  if (tails().all.empty()) return nullptr;
  return as_own_work([]() -> const void* {
    const std::scoped_lock lock(tails().mutex);
    const auto spoiled = std::ranges::find_if(tails().all, was_overwritten);
    return spoiled == tails().all.end() ? nullptr : spoiled->data;
  });
}

void forget_tails() {
  const std::scoped_lock lock(tails().mutex);
  tails().all.clear();
  tails().bytes = 0;
}

}  // namespace cct
