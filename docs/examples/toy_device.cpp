// A PrivateUse1 backend named "toy". It leaves every operator to the CPU but two, and one of those
// is wrong. As with a GPU, the host cannot touch its memory, and no fork can use it once it has
// started.
#include "toy_device.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/ScopeExit.h>
#include <sys/mman.h>
#include <torch/library.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <mutex>

namespace {

at::Tensor toy_tanh(const at::Tensor& x) { return 2 * at::sigmoid(2 * x) - 1; }

at::Tensor toy_tanh_backward(const at::Tensor& grad_output, const at::Tensor& output) {
  return grad_output * (1 - output);  // Should be 1 - output * output.
}

// The rest is the least that a backend needs.

constexpr c10::DeviceType kToy = c10::kPrivateUse1;
constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

// It is mapped twice: where tensors point, which only `launch` opens, and for the copies.
class Memory {
 public:
  static Memory& get() {
    TORCH_CHECK(started().process_ == getpid(), "toy cannot be used in a fork once it has started");
    return started();
  }

  c10::DataPtr allocate(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const size_t room = std::bit_ceil(std::max<size_t>(bytes, 256));
    if (free_[room].empty()) {
      TORCH_CHECK(room <= kCapacity - used_, "toy is out of memory");
      free_[room].push_back(start_ + std::exchange(used_, used_ + room));
    }
    char* data = free_[room].back();
    free_[room].pop_back();
    room_of_[data] = room;
    return {data, data, release, c10::Device(kToy, 0)};
  }

  void* for_copies(void* data) const { return for_copies_ + (static_cast<char*>(data) - start_); }

  void count_kernels(int change) {
    const std::scoped_lock lock(mutex_);
    kernels_ += change;
    if (kernels_ == std::max(change, 0))
      mprotect(start_, kCapacity, kernels_ > 0 ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

 private:
  static constexpr size_t kCapacity = size_t{2} << 30;

  char* map(int access) const {
    void* start = ftruncate(file_, kCapacity) == 0
                      ? mmap(nullptr, kCapacity, access, MAP_SHARED, file_, 0)
                      : MAP_FAILED;
    TORCH_CHECK(start != MAP_FAILED, "toy cannot map its memory");
    return static_cast<char*>(start);
  }

  static Memory& started() {
    static auto* const memory = new Memory();
    return *memory;
  }

  static void release(void* data) {
    Memory& memory = started();
    const std::scoped_lock lock(memory.mutex_);
    memory.free_[memory.room_of_[data]].push_back(static_cast<char*>(data));
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  int file_ = memfd_create("toy", MFD_CLOEXEC);
  char* start_ = map(PROT_NONE);
  char* for_copies_ = map(PROT_READ | PROT_WRITE);
  size_t used_ = 0;
  std::map<size_t, std::vector<char*>> free_;
  std::map<void*, size_t> room_of_;
  int kernels_ = 0;
};

struct Allocator : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override { return Memory::get().allocate(bytes); }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    toy::launch([&] { default_copy_data(to, from, bytes); });
  }
} allocator;

struct Hooks : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  c10::Device getDeviceFromPtr(void* /*data*/) const override { return {kToy, 0}; }
} hooks;

struct Guard : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kToy; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return {kToy, 0}; }
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return getDevice(); }
  void setDevice(c10::Device /*device*/) const override {}
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  c10::Stream getStream(c10::Device /*device*/) const override {
    return c10::Stream(c10::Stream::DEFAULT, getDevice());
  }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
} guard;

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                 std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &allocator, kKeys, c10::dtype_or_default(dtype), format);
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                         std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, &allocator, kKeys,
                                           c10::dtype_or_default(dtype));
}

// The same memory as a CPU tensor.
at::Tensor on_host(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  at::Tensor host = at::from_blob(Memory::get().for_copies(tensor.data_ptr()), tensor.sizes(),
                                  tensor.strides(), tensor.options().device(at::kCPU));
  host._set_conj(tensor.is_conj());
  host._set_neg(tensor.is_neg());
  return host;
}

at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool /*non_blocking*/) {
  on_host(to).copy_(on_host(from));
  return to;
}

at::Tensor& fill(at::Tensor& self, const at::Scalar& value) {
  on_host(self).fill_(value);
  return self;
}

at::Tensor copy_from_and_resize(const at::Tensor& from, const at::Tensor& to) {
  if (to.sizes() != from.sizes()) to.resize_(from.sizes());
  return copy_from(from, to, /*non_blocking=*/false);
}

// For operators that touch only metadata or the allocator, whose CPU kernels suit any device.
void use_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto call = [&] { op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack); };
  const bool moves_values =
      op.schema().is_mutable() &&
      torch::jit::peek(*stack, 0, op.schema().arguments().size()).toTensor().numel() > 0;
  moves_values ? toy::launch(call) : call();
}

void copy_to_cpu_and_back(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  at::native::cpu_fallback(op, stack);
}

}  // namespace

void toy::launch(c10::function_ref<void()> kernel) {
  Memory& memory = Memory::get();
  memory.count_kernels(1);
  const auto done = c10::make_scope_exit([&] { memory.count_kernels(-1); });
  kernel();
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  c10::register_privateuse1_backend("toy");
  c10::SetAllocator(kToy, &allocator);
  at::RegisterPrivateUse1HooksInterface(&hooks);
  const c10::impl::DeviceGuardImplRegistrar registrar(kToy, &guard);

  library.impl("tanh", toy_tanh);
  library.impl("tanh_backward", toy_tanh_backward);

  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("fill_.Scalar", fill);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  for (const char* name : {"as_strided", "view", "_reshape_alias", "unfold", "resize_"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<use_cpu_kernel>());
  }
}

// Or LibTorch would resolve these bits with a copy, which would come back to `_copy_from`.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}
TORCH_LIBRARY_IMPL(aten, Negative, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<copy_to_cpu_and_back>());
}
