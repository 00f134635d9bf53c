#include "exec/vmap.h"

#include <ATen/ATen.h>
#include <ATen/functorch/BatchedTensorImpl.h>
#include <ATen/functorch/DynamicLayer.h>

#include "base/text.h"

namespace cct {
namespace {

namespace functorch = at::functorch;

constexpr c10::DispatchKeySet kLayerKeys{{c10::DispatchKey::FuncTorchDynamicLayerFrontMode,
                                          c10::DispatchKey::FuncTorchDynamicLayerBackMode,
                                          c10::DispatchKey::FuncTorchVmapMode}};

}  // namespace

VmapLevel::VmapLevel()
    : level_(functorch::initAndPushDynamicLayer(functorch::TransformType::Vmap, kBatchSize,
                                                functorch::RandomnessType::Same)) {}

VmapLevel::~VmapLevel() { functorch::popDynamicLayerAndDeleteMetadata(); }

at::Tensor VmapLevel::batch(const at::Tensor& whole, int64_t dim) const {
  return functorch::addBatchDim(whole, dim, level_);
}

at::Tensor stack_of_two(const at::Tensor& first, const at::Tensor& second, int64_t dim) {
  const c10::impl::ExcludeDispatchKeyGuard outside(kLayerKeys);
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  return at::stack({first, second}, dim).contiguous();
}

at::Tensor entry_of(const at::Tensor& tensor, int64_t index) {
  const auto* batched = tensor.defined() ? functorch::maybeGetBatchedImpl(tensor) : nullptr;
  if (batched == nullptr) return tensor;
  const c10::impl::ExcludeDispatchKeyGuard outside(kLayerKeys);
  const at::Tensor& whole = batched->value();
  return whole.size(batched->bdim()) == VmapLevel::kBatchSize ? whole.select(batched->bdim(), index)
                                                              : whole;
}

}  // namespace cct
