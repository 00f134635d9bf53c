#pragma once

#include <cct/check.h>

#include "subject/checks.h"
#include "subject/slots.h"

// What a run needs of a device, whichever it is.
namespace cct {

// Whether it has memory, streams and random numbers of its own.
inline bool is_accelerator(c10::Device device) {
  return !device.is_cpu() && !device.is_meta() && !device.is_lazy();
}

// Where `read_back` puts a tensor.
inline c10::Device host() { return c10::kCPU; }

Check::Flag device_flag();

// The device that --device names. Throws if there is none, or if this process has no such backend.
// Starts no backend, since few survive a fork.
c10::Device chosen_device(const Options& options);

// Throws unless a check that moves its samples can run with what --device names, if anything.
void validate_device(const Options& options);

// Starts the backend. Throws unless a tensor can go to the device and come back the same.
void open_device(c10::Device device);

// Why the device can run nothing in this process, as after an illegal access. Nothing if it can.
std::optional<std::string> why_lost(c10::Device device);

// Whether it was not lost when this process last asked. Asks it if the process never has.
bool is_working(c10::Device device);

// Whether the check runs on both --device and the host, and so moves its samples itself.
inline bool compares_devices(const Check& check) { return check.name() == kDeviceCheck; }

// Whether the check does any of its work on a device that --device names.
bool uses_named_device(const Check& check, const Options& options);

// Where a check runs a sample.
struct Placement {
  c10::Device device;
  std::string moves_to{};  // For `sample_on`. Empty if the check takes the sample where it is.
};

Placement placement_of(const Check& check, const Sample& sample, const Options& options);

// Keeps an exception from one run out of the next.
void forget_failure(c10::Device device);

// Finishes the work that the backend has put off.
void synchronize(c10::Device device);

// Whether its stream is being captured into a graph, so that nothing can be read back.
bool is_capturing(c10::Device device);

// Whether LibTorch wants this argument on the CPU, whatever the device of the others.
bool stays_on_cpu(const c10::FunctionSchema& schema, size_t argument);

// Copies on `device` with the same strides, offsets, aliasing and conjugate bits. None requires
// grad.
Tensors copy_to(c10::Device device, c10::ArrayRef<at::Tensor> tensors);

// The same for one tensor in each slot, but for those that LibTorch or the sample wants on the CPU.
Tensors copy_to(c10::Device device, const Subject& subject, const Inputs& inputs,
                const Tensors& tensors);

// A parameter or a buffer there. It requires grad as before, and is itself if it is there already.
at::Tensor moved_to(c10::Device device, const at::Tensor& tensor);

// Has a factory's `device` argument name this one, if it is the usual one.
void set_device_arguments(c10::Device device, const Subject& subject, Sample& sample);

// The sample with its tensors on the named device, which this opens. With no name it is unchanged.
Sample sample_on(const std::string& device, const Subject& subject, Sample sample);

// The tensor's present values on the CPU, in memory of their own. It may be undefined.
at::Tensor read_back(const at::Tensor& tensor);

// The first of an operator's results that should be on `device`, as all of `args` are, and is not.
// Integers and single numbers do not count: LibTorch keeps lengths and seeds on the CPU.
std::optional<NamedTensor> left_the_device(c10::Device device, const Stack& args,
                                           const std::vector<NamedTensor>& results);

}  // namespace cct
