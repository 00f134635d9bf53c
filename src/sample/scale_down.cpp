#include "sample/scale_down.h"

#include <ATen/ATen.h>

#include "sample/resizing.h"
#include "subject/slots.h"

namespace cct {
namespace {

// Fewer would make a batch of one, which many kernels treat apart.
constexpr int64_t kShortest = 3;

at::Tensor cut_tensor(const Cut& cut, const at::Tensor& tensor) {
  if (!is_dense(tensor)) return tensor;
  at::Tensor part = cut.of(0, tensor.detach());
  if (c10::isIntegralType(part.scalar_type(), /*includeBool=*/false) && part.numel() > 0) {
    // Offsets end at the size, and indices below it.
    const auto largest = tensor.max().item<int64_t>();
    if (largest <= cut.size)
      part = part.clamp_max(largest == cut.size ? cut.length : cut.length - 1);
  }
  return part.clone().requires_grad_(tensor.requires_grad());
}

}  // namespace

int64_t count_elements(const Stack& args) {
  int64_t elements = 0;
  for (const NamedTensor& named : flatten_outputs(args)) {
    if (named.tensor.defined()) elements += named.tensor.numel();
  }
  return elements;
}

Stack scaled_down(Stack args, int64_t elements) {
  while (count_elements(args) > elements) {
    const Tensors tensors = tensors_of(flatten_outputs(args));
    const at::Tensor& largest = *std::ranges::max_element(
        tensors, {}, [](const at::Tensor& t) { return is_dense(t) ? t.numel() : 0; });
    if (!is_dense(largest)) break;
    const at::IntArrayRef sizes = largest.sizes();
    const auto* size = std::ranges::find_if(sizes, [](int64_t n) { return n > kShortest; });
    if (size == sizes.end()) break;

    const Cut cut{.size = *size, .length = std::max(kShortest, *size / 2)};
    const Resizing resizing(cut.size, cut.length);
    args = map_tensors(args, [&](const at::Tensor& tensor) { return cut_tensor(cut, tensor); });
    for (c10::IValue& arg : args) {
      if (arg.isInt()) arg = resizing({arg.toInt()}).front();
      if (arg.isIntList()) arg = resizing(arg.toIntVector());
    }
  }
  return args;
}

}  // namespace cct
