#include "sample/variations.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "subject/slots.h"

namespace cct {
namespace {

// A long list of tensors takes no new branch after its first few.
constexpr size_t kMostGradientSubsets = 5;

at::Tensor like_original(const at::Tensor& changed, const at::Tensor& original) {
  return changed.detach().requires_grad_(original.requires_grad());
}

// Each of these returns its argument when it has no such form.
at::Tensor strided(const at::Tensor& tensor) {
  return tensor.numel() > 0 ? noncontiguous(tensor) : tensor;
}

at::Tensor channels_last(const at::Tensor& tensor) {
  if (tensor.dim() != 4 && tensor.dim() != 5) return tensor;
  const auto format =
      tensor.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
  return tensor.is_contiguous(format) ? tensor : like_original(tensor.contiguous(format), tensor);
}

at::Tensor conjugate_view(const at::Tensor& tensor) {
  return tensor.is_complex() ? like_original(tensor.conj_physical().conj(), tensor) : tensor;
}

Sample renamed(Sample sample, std::string_view variation) {
  absl::StrAppend(&sample.name, "+", variation);
  return sample;
}

// How many output tensors the schema promises. A list counts as two.
int64_t output_count(const c10::FunctionSchema& schema) {
  int64_t count = 0;
  for (const c10::Argument& output : schema.returns()) {
    if (*output.type() == *c10::TensorType::get()) count += 1;
    if (*output.type() == *c10::ListType::ofTensors()) count += 2;
  }
  return count;
}

}  // namespace

std::vector<Sample> layout_variations(const Sample& sample) {
  struct Layout {
    std::string_view name;
    at::Tensor (*apply)(const at::Tensor&);
  };
  constexpr std::array kLayouts = {Layout{"strided", strided},
                                   Layout{"channels_last", channels_last},
                                   Layout{"conj", conjugate_view}};
  std::vector<Sample> variations;
  for (const Layout& layout : kLayouts) {
    bool changed = false;
    Sample variation = renamed(sample, layout.name);
    variation.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
      const bool is_dense =
          tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested();
      at::Tensor other = is_dense ? layout.apply(tensor) : tensor;
      changed = changed || !other.is_same(tensor);
      return other;
    });
    if (changed) variations.push_back(std::move(variation));
  }
  return variations;
}

std::vector<Sample> gradient_variations(const Subject& subject, const Sample& sample) {
  const Inputs inputs(subject, sample, {});
  const std::vector<Slot>& slots = inputs.slots();
  const auto differentiable =
      std::ranges::count_if(slots, [](const Slot& slot) { return slot.tensor.requires_grad(); });

  std::vector<Sample> variations;
  for (size_t i = 0; i < slots.size() && variations.size() < kMostGradientSubsets; ++i) {
    if (differentiable < 2 || !slots[i].tensor.requires_grad()) continue;
    Tensors tensors = inputs.copies();
    tensors[i].requires_grad_();
    variations.push_back(renamed(sample, "grad_" + slots[i].name));
    variations.back().args = inputs.arguments(tensors);
  }

  const int64_t outputs = subject.schema() == nullptr ? 0 : output_count(*subject.schema());
  if (differentiable == 0 || outputs < 2 || !sample.unused_outputs.empty()) return variations;
  for (int64_t used = 0; used < outputs; ++used) {
    variations.push_back(renamed(sample, absl::StrCat("output", used)));
    for (int64_t other = 0; other < outputs; ++other) {
      if (other != used) variations.back().unused_outputs.push_back(other);
    }
  }
  return variations;
}

}  // namespace cct
