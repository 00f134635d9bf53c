#include "sample/variations.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "sample/layouts.h"
#include "subject/slots.h"

namespace cct {
namespace {

// A long list of tensors takes no new branch after its first few.
constexpr size_t kMostGradientSubsets = 5;

at::Tensor strided(const at::Tensor& tensor) {
  return tensor.numel() > 0 ? noncontiguous(tensor) : at::Tensor();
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
  constexpr std::array kLayouts = {Layout{"strided", strided},
                                   Layout{"channels_last", as_channels_last},
                                   Layout{"conj", as_conjugate_view}};
  std::vector<Sample> variations;
  for (const Layout& layout : kLayouts) {
    bool changed = false;
    Sample variation = renamed(sample, layout.name);
    variation.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
      const at::Tensor other = is_dense(tensor) ? layout.of(tensor) : at::Tensor();
      changed = changed || other.defined();
      return other.defined() ? other.requires_grad_(tensor.requires_grad()) : tensor;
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
