#pragma once

#include <cct/sample.h>

#include <span>

namespace cct {

// One way for a tensor's elements to lie in memory.
struct Layout {
  enum class Values : uint8_t { Same, RepeatedAlongOneDim, AllEqual };

  std::string_view name{};  // Follows "is".
  // A new tensor, or an undefined one if there is no such form of it. It takes a dense tensor, and
  // requires no grad. Whatever a kernel would read by mistake is NaN.
  at::Tensor (*of)(const at::Tensor&) = nullptr;
  Values values = Values::Same;
  bool changes_strides = true;
};

// In bytes. A kernel on a device loads whole vectors of a contiguous tensor, and PyTorch's own
// libraries count on as much.
inline constexpr int64_t kDeviceAlignment = 256;

std::span<const Layout> all_layouts();

// Those, and then one that only a kernel which reads strides by itself can tell from a contiguous
// tensor.
std::span<const Layout> layouts_for_kernels();

// With NaN between its rows, or between the elements of a vector.
at::Tensor with_gaps_between_rows(const at::Tensor& tensor);
at::Tensor as_channels_last(const at::Tensor& tensor);
at::Tensor as_conjugate_view(const at::Tensor& tensor);

// Whether it is contiguous from the start of its storage, with no lazy bit.
bool is_packed(const at::Tensor& tensor);

// Such a copy of a dense tensor.
at::Tensor packed(const at::Tensor& tensor);

// "sizes [3, 4], strides [1, 3]", and its offset and lazy bits if it has any.
std::string describe_layout(const at::Tensor& tensor);

}  // namespace cct
