#include "exec/device.h"

#include <ATen/ATen.h>
#include <ATen/FunctionalTensorWrapper.h>
#include <c10/core/AutogradState.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/text.h"
#include "exec/lazy.h"
#include "subject/settings.h"
#include "subject/slots.h"

namespace cct {
namespace {

std::vector<std::string> backends() {
  std::vector<std::string> names;
  for (int i = 0; i < c10::COMPILE_TIME_MAX_DEVICE_TYPES; ++i) {
    const auto type = static_cast<c10::DeviceType>(i);
    if (type == c10::kMeta || !c10::impl::hasDeviceGuardImpl(type)) continue;
    names.push_back(c10::DeviceTypeName(type, /*lower_case=*/true));
  }
  return names;
}

// Whether `Tensor::to` would lose something of how it lies in memory.
bool needs_its_storage(const at::Tensor& tensor, c10::ArrayRef<at::Tensor> all) {
  if (!is_dense(tensor) || tensor.numel() == 0) return false;
  const auto is_alias = [&](const at::Tensor& other) {
    return is_dense(other) && other.is_alias_of(tensor);
  };
  return !tensor.is_non_overlapping_and_dense() || tensor.storage().nbytes() != tensor.nbytes() ||
         tensor.is_conj() || tensor.is_neg() || std::ranges::count_if(all, is_alias) > 1;
}

}  // namespace

c10::Device chosen_device(const Options& options) {
  const std::string name = setting(options, "device");
  const std::vector<std::string> known = backends();
  TORCH_CHECK(!name.empty(), "it needs --device NAME. This process has ", join_as_prose(known),
              ".");
  TORCH_CHECK(contains(known, device_type_of(options)), "there is no device '", name,
              "'. This process has ", join_as_prose(known), "; --load adds a backend.");
  return {name};
}

void open_device(c10::Device device) try {
  if (device.is_lazy()) start_lazy_backend();
  const at::Tensor probe = at::tensor({1.0F, 2.0F});
  TORCH_CHECK(probe.to(device).cpu().equal(probe), "a tensor that goes there comes back changed");
} catch (const std::exception& error) {
  TORCH_CHECK(false, "the device '", device, "' cannot be used: ", message_of(error));
}

void forget_failure(c10::Device device) {
  if (device.is_lazy()) forget_lazy_failure();
}

void synchronize(c10::Device device) {
  if (device.is_lazy()) synchronize_lazy_tensors();
}

void seed_device(c10::Device device, uint64_t seed) {
  if (device.is_cpu() || device.is_lazy() || device.is_meta()) return;
  try {
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  } catch (const c10::Error&) {
    return;  // It has none, so its random kernels can only use the CPU's.
  }
}

bool stays_on_cpu(const c10::FunctionSchema& schema, size_t argument) {
  if (argument >= schema.arguments().size()) return false;
  const std::string& name = schema.arguments()[argument].name();
  return name == "batch_sizes" || name == "tensor_indices_or_sections" ||
         (name == "scalars" && schema.name().starts_with("aten::_foreach_addc")) ||
         (name == "lengths" && schema.name() == "aten::_pack_padded_sequence");
}

Tensors copy_to(c10::Device device, c10::ArrayRef<at::Tensor> tensors) {
  std::map<std::pair<const c10::StorageImpl*, c10::ScalarType>, at::Tensor> storages;
  Tensors copies;
  for (const at::Tensor& tensor : tensors) {
    if (!needs_its_storage(tensor, tensors)) {
      copies.push_back(tensor.defined() ? tensor.detach().to(device) : tensor);
      continue;
    }
    at::Tensor& whole = storages[{tensor.storage().unsafeGetStorageImpl(), tensor.scalar_type()}];
    if (!whole.defined()) {
      whole = at::empty({0}, tensor.options()).set_(tensor.storage()).to(device);
    }
    at::Tensor copy = whole.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
    if (tensor.is_conj()) copy = copy.conj();
    if (tensor.is_neg()) copy = copy._neg_view();
    copies.push_back(copy.detach());
  }
  return copies;
}

at::Tensor read_back(const at::Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  const at::Tensor copy = tensor.is_cpu() ? tensor.detach().clone() : tensor.detach().cpu();
  // A backend that functionalizes may leave its wrapper around a CPU tensor.
  return at::functionalization::impl::from_functional_tensor(copy, /*assert_functional=*/false);
}

std::optional<NamedTensor> left_the_device(c10::Device device, const Stack& args,
                                           const std::vector<NamedTensor>& results) {
  const auto is_elsewhere = [&](const NamedTensor& each) {
    const at::Tensor& tensor = each.tensor;
    return tensor.defined() && tensor.device().type() != device.type() && tensor.dim() > 0 &&
           is_inexact(tensor);
  };
  const auto names_another = [&](const c10::IValue& arg) {
    return arg.isDevice() && arg.toDevice().type() != device.type();
  };
  if (std::ranges::any_of(args, names_another)) return std::nullopt;
  if (std::ranges::any_of(flatten_outputs(args), is_elsewhere)) return std::nullopt;
  for (const auto& [name, tensor] : results) {
    if (!tensor.defined()) continue;
    // A wrapper may claim the device and hold a CPU tensor, which its copy gives away.
    NamedTensor copy{.name = name, .tensor = tensor.detach().clone()};
    if (is_elsewhere(copy)) return copy;
  }
  return std::nullopt;
}

ComparableExecution::ComparableExecution()
    : tf32_matmul_(at::globalContext().allowTF32CuBLAS()),
      tf32_convolution_(at::globalContext().allowTF32CuDNN()),
      threaded_backward_(c10::AutogradState::get_tls_state().get_multithreading_enabled()) {
  at::globalContext().setAllowTF32CuBLAS(false);
  at::globalContext().setAllowTF32CuDNN(false);
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
}

ComparableExecution::~ComparableExecution() {
  at::globalContext().setAllowTF32CuBLAS(tf32_matmul_);
  at::globalContext().setAllowTF32CuDNN(tf32_convolution_);
  c10::AutogradState::get_tls_state().set_multithreading_enabled(threaded_backward_);
}

}  // namespace cct
