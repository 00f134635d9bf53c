#pragma once

#include <cct/options.h>
#include <cct/sample.h>

// What a run needs of a device, whichever it is.
namespace cct {

// Where `read_back` puts a tensor.
inline c10::Device host() { return c10::kCPU; }

// The device that --device names. Throws if there is none, or if this process has no such backend.
// Starts no backend, since few survive a fork.
c10::Device chosen_device(const Options& options);

// Starts the backend. Throws unless a tensor can go to the device and come back the same.
void open_device(c10::Device device);

// Keeps an exception from one run out of the next.
void forget_failure(c10::Device device);

// Finishes the work that the backend has put off.
void synchronize(c10::Device device);

// Seeds the device's generator, if it has one of its own.
void seed_device(c10::Device device, uint64_t seed);

// Whether LibTorch wants this argument on the CPU, whatever the device of the others.
bool stays_on_cpu(const c10::FunctionSchema& schema, size_t argument);

// Copies on `device` with the same strides, offsets, aliasing and conjugate bits. None requires
// grad.
Tensors copy_to(c10::Device device, c10::ArrayRef<at::Tensor> tensors);

// The tensor's present values on the CPU, in memory of their own. It may be undefined.
at::Tensor read_back(const at::Tensor& tensor);

// The first of an operator's results that should be on `device`, as all of `args` are, and is not.
// Integers and single numbers do not count: LibTorch keeps lengths and seeds on the CPU.
std::optional<NamedTensor> left_the_device(c10::Device device, const Stack& args,
                                           const std::vector<NamedTensor>& results);

// Turns TF32 off, and keeps backward on this thread, where observers see it.
class ComparableExecution {
 public:
  ComparableExecution();
  ComparableExecution(const ComparableExecution&) = delete;
  ComparableExecution& operator=(const ComparableExecution&) = delete;
  ~ComparableExecution();

 private:
  bool tf32_matmul_;
  bool tf32_convolution_;
  bool threaded_backward_;
};

}  // namespace cct
