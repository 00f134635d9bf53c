#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

namespace cct {

// What `GeneratorScope` is to the CPU's generator. It does nothing for a device that has none of
// its own, whose random kernels can only use the CPU's.
class DeviceGeneratorScope {
 public:
  DeviceGeneratorScope(c10::Device device, uint64_t seed);
  DeviceGeneratorScope(const DeviceGeneratorScope&) = delete;
  DeviceGeneratorScope& operator=(const DeviceGeneratorScope&) = delete;
  ~DeviceGeneratorScope();

  void rewind() const;
  bool was_used() const;
  bool mark();
  void return_to_mark() const;

 private:
  mutable at::Generator generator_;
  at::Tensor saved_;
  at::Tensor seeded_;
  at::Tensor mark_;
};

}  // namespace cct
