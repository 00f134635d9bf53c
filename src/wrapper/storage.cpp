#include "wrapper/storage.h"

#include <ATen/ops/full.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <mutex>

#include "base/stack_trace.h"
#include "intercept/observer.h"
#include "wrapper/referee.h"

namespace cct {
namespace {

using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

c10::Storage storage_over(c10::DataPtr data, size_t bytes) {
  return {c10::Storage::use_byte_size_t(), bytes, std::move(data), /*allocator=*/nullptr,
          /*resizable=*/false};
}

struct StandIns {
  std::recursive_mutex mutex;
  absl::flat_hash_map<const c10::StorageImpl*, WeakStorage> by_real;
};

StandIns& stand_ins() {
  static auto* const instance = new StandIns();
  return *instance;
}

// What a stand-in's data pointer owns. The weak reference keeps the real address from being reused.
struct Decoy {
  WeakStorage real;
  std::vector<uint8_t> bytes{};
  at::Tensor on_device{};  // In their place, where a device's kernel can read them.

  void* fill_like(const c10::Storage& storage) {
    if (storage.device().is_cpu()) {
      bytes.assign(storage.nbytes(), 0xFF);
      return bytes.data();
    }
    const Unobserved own_work;
    on_device = at::full({static_cast<int64_t>(storage.nbytes())}, 0xFF,
                         at::device(storage.device()).dtype(at::kByte));
    return on_device.mutable_data_ptr();
  }

  static void release(void* context) {
    const std::unique_ptr<Decoy> decoy(static_cast<Decoy*>(context));
    const std::scoped_lock lock(stand_ins().mutex);
    const auto found = stand_ins().by_real.find(decoy->real._unsafe_get_target());
    if (found != stand_ins().by_real.end() && found->second.expired()) {
      stand_ins().by_real.erase(found);
    }
  }
};

// Enough to get past our own frames and those that make an exception.
constexpr size_t kNearestFrames = 16;

// The address in c10 from which a storage throws, and whether the next throw is to teach it.
uintptr_t throw_site = 0;
bool is_learning = false;

}  // namespace

const c10::Storage& sealed_storage() {
  static const auto* const sealed = [] {
    auto* storage = new c10::Storage(storage_over({nullptr, c10::kCPU}, 0));
    storage->unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(
        "A CompositeCompliantTensor has no data pointer, as many tensor subclasses have none");
    return storage;
  }();
  return *sealed;
}

const c10::Storage& empty_storage() {
  static const auto* const empty = new c10::Storage(storage_over({nullptr, c10::kCPU}, 0));
  return *empty;
}

bool is_wrapper_storage(const c10::Storage& storage) {
  const c10::StorageImpl* impl = storage.unsafeGetStorageImpl();
  return impl == sealed_storage().unsafeGetStorageImpl() ||
         impl == empty_storage().unsafeGetStorageImpl();
}

c10::Storage stand_in_for(const c10::Storage& real) {
  const std::scoped_lock lock(stand_ins().mutex);
  const auto found = stand_ins().by_real.find(real.unsafeGetStorageImpl());
  if (found != stand_ins().by_real.end()) {
    auto known = found->second.lock();
    if (known && known->nbytes() == real.nbytes()) return known;
  }
  auto decoy = std::make_unique<Decoy>(real.getWeakStorageImpl());
  void* const data = decoy->fill_like(real);
  c10::Storage stand_in =
      storage_over({data, decoy.release(), Decoy::release, real.device()}, real.nbytes());
  stand_ins().by_real.insert_or_assign(real.unsafeGetStorageImpl(), stand_in.getWeakStorageImpl());
  return stand_in;
}

bool lend_stand_in(uintptr_t caller) {
  Referee* referee = Referee::current();
  return referee == nullptr || referee->lend_stand_in(caller);
}

bool is_in_overlap_query() {
  RawStack stack(kNearestFrames);
  stack.resize(capture_stack(stack.data(), stack.size()));
  return stack_has_function(stack, "at::get_overlap_status");
}

bool is_throwing_for_data_pointer() {
  // Innermost first: our frames, then c10's, of which the last is the one that throws.
  std::array<uintptr_t, 12> stack{};
  capture_stack(stack.data(), stack.size());
  if (is_learning) {
    const auto* in_c10 = std::ranges::find_if_not(stack, is_in_checker);
    throw_site = *(std::find_if(in_c10, stack.cend(), is_in_checker) - 1);
    return false;
  }
  return throw_site != 0 && std::ranges::find(stack, throw_site) != stack.end();
}

void learn_data_pointer_throw() {
  is_learning = true;
  try {
    sealed_storage().data();
  } catch (const c10::Error&) {
    is_learning = false;
  }
  TORCH_CHECK(!is_learning, "cct cannot seal a storage in this LibTorch");
}

}  // namespace cct
