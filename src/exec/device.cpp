#include "exec/device.h"

#include <ATen/ATen.h>
#include <ATen/FunctionalTensorWrapper.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/python.h"
#include "base/refusal.h"
#include "exec/lazy.h"
#include "subject/options_table.h"
#include "subject/settings.h"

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

// The process in which each device last answered, since none survives a fork.
thread_local std::unordered_map<c10::Device, pid_t> answered_in;

bool has_answered(c10::Device device) { return answered_in[device] == getpid(); }

void send_there_and_back(c10::Device device) {
  answered_in.erase(device);
  const at::Tensor probe = at::tensor({1.0F, 2.0F});
  TORCH_CHECK(probe.to(device).cpu().equal(probe), "a tensor that goes there comes back changed");
  answered_in[device] = getpid();
}

}  // namespace

Check::Flag device_flag() {
  return {flags::kDevice.name, flags::kDevice.value_name, flags::kDevice.help};
}

c10::Device chosen_device(const Options& options) {
  const std::string name = setting(options, "device");
  const std::vector<std::string> known = backends();
  TORCH_CHECK(!name.empty(), "it needs --device NAME. This process has ", join_as_prose(known),
              ".");
  TORCH_CHECK(contains(known, device_type_of(options)), "there is no device '", name,
              "'. This process has ", join_as_prose(known), "; --load adds a backend.");
  return {name};
}

void validate_device(const Options& options) {
  if (device_type_of(options).empty() || !chosen_device(options).is_lazy()) return;
  TORCH_CHECK(contains(names_of(require(find_checks(options.checks)), &Check::name), kDeviceCheck),
              "only the check 'device' runs on lazy. Add --checks device.");
}

void open_device(c10::Device device) try {
  if (device.is_lazy()) start_lazy_backend();
  if (device.is_lazy() || !has_answered(device)) send_there_and_back(device);
} catch (const std::exception& error) {
  TORCH_CHECK(false, "the device '", device, "' cannot be used: ", message_of(error));
}

std::optional<std::string> why_lost(c10::Device device) try {
  if (!device.is_cpu() && !device.is_lazy() && !device.is_meta()) send_there_and_back(device);
  return std::nullopt;
} catch (const std::exception& error) {
  return c10::str("the device ", device, " can run nothing more: ", message_of(error));
}

bool is_working(c10::Device device) { return has_answered(device) || !why_lost(device); }

Placement placement_of(const Check& check, const Sample& sample, const Options& options) {
  const std::string name = device_of_samples(options);
  if (name.empty() || !reads_flag(check, flags::kDevice)) return {.device = main_device(sample)};
  return {.device = chosen_device(options), .moves_to = compares_devices(check) ? "" : name};
}

bool uses_named_device(const Check& check, const Options& options) {
  return compares_devices(check) ||
         (!device_of_samples(options).empty() && reads_flag(check, flags::kDevice));
}

void forget_failure(c10::Device device) {
  if (device.is_lazy()) forget_lazy_failure();
}

void synchronize(c10::Device device) {
  if (device.is_lazy()) synchronize_lazy_tensors();
}

bool is_capturing(c10::Device device) {
  if (!is_accelerator(device)) return false;
  // Older releases can tell only from Python.
  return [&](const auto& stream) {
    if constexpr (requires { stream.is_capturing(); }) {
      return stream.is_capturing();
    } else {
      return device.is_cuda() && python() != nullptr && python()->is_cuda_capturing();
    }
  }(c10::impl::getDeviceGuardImpl(device.type())->getStream(device));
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
      whole = whole_storage_of(tensor).to(device);
    }
    at::Tensor copy = whole.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
    if (tensor.is_conj()) copy = copy.conj();
    if (tensor.is_neg()) copy = copy._neg_view();
    copies.push_back(copy.detach());
  }
  return copies;
}

Tensors copy_to(c10::Device device, const Subject& subject, const Inputs& inputs,
                const Tensors& tensors) {
  Tensors copies = copy_to(device, tensors);
  for (size_t i = 0; i < copies.size(); ++i) {
    const size_t argument = inputs.slots()[i].argument;
    if (contains(inputs.sample().on_cpu, static_cast<int64_t>(argument)) ||
        (subject.schema() != nullptr && stays_on_cpu(*subject.schema(), argument)))
      copies[i] = tensors[i];
  }
  return copies;
}

at::Tensor moved_to(c10::Device device, const at::Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  return tensor.detach().to(device).requires_grad_(tensor.requires_grad());
}

void set_device_arguments(c10::Device device, const Subject& subject, Sample& sample) {
  const c10::FunctionSchema* schema = subject.schema();
  for (size_t i = 0; i < sample.args.size(); ++i) {
    c10::IValue& arg = sample.args[i];
    const bool is_unset =
        arg.isNone() && schema != nullptr && schema->arguments().at(i).name() == "device";
    if (is_unset || (arg.isDevice() && arg.toDevice().is_cpu())) arg = device;
  }
}

Sample sample_on(const std::string& device, const Subject& subject, Sample sample) {
  if (device.empty()) return sample;
  open_device(device);
  const Inputs inputs(subject, sample, {});
  Tensors copies = copy_to(device, subject, inputs, inputs.copies());
  for (size_t i = 0; i < copies.size(); ++i) {
    copies[i].requires_grad_(inputs.slots()[i].tensor.requires_grad());
  }
  sample.args = inputs.arguments(copies);
  set_device_arguments(device, subject, sample);
  return sample;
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

}  // namespace cct
