#include "exec/kept_tensors.h"

#include <ATen/TensorSubclassLikeUtils.h>

#include <set>

#include "base/refusal.h"
#include "exec/execution.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"

namespace cct {
namespace {

// Copies each tensor before the first call that takes it, unless the run has made it.
class TensorKeeper final : public Observer {
 public:
  explicit TensorKeeper(std::vector<KeptTensors::Kept>& kept) : kept_(&kept) {}

  // Returns whether its memory is new here.
  bool meet(const at::Tensor& tensor) {
    if (!is_dense(tensor) || at::isTensorSubclassLike(tensor) || tensor.is_inference())
      return false;
    return met_.insert(tensor.storage().getWeakStorageImpl()).second;
  }

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const Unobserved inside;
    any_tensor(arguments_of(op, stack), [this](const at::Tensor& tensor) {
      if (meet(tensor))
        kept_->push_back({tensor, bytes_of(tensor.storage()).clone(), tensor._version()});
      return false;
    });
    proceed();
    for (const c10::IValue& result : results_of(op, stack)) {
      for_each_tensor(result, [this](const at::Tensor& made) { meet(made); });
    }
  }

 private:
  std::vector<KeptTensors::Kept>* kept_;
  std::set<c10::weak_intrusive_ptr<c10::StorageImpl>> met_;
};

}  // namespace

KeptTensors::KeptTensors(const Subject& subject, const Sample& sample) {
  TensorKeeper keeper(kept_);
  // If it throws, so does each check's own run, which reports that.
  catching([&] {
    Execution execution(subject, sample, {});
    Tensors tensors = execution.fresh_inputs();
    for (const at::Tensor& given : tensors) keeper.meet(given);
    const ObserverScope scope(keeper);
    return execution.call(std::move(tensors));
  }).IgnoreError();
}

KeptTensors::~KeptTensors() {
  for (const auto& [tensor, bytes, version] : kept_) {
    const at::Tensor now = bytes_of(tensor.storage());
    if (now.numel() == bytes.numel() && !now.equal(bytes)) now.copy_(bytes);
    c10::VariableVersion(tensor.unsafeGetTensorImpl()->version_counter()).set_version(version);
  }
}

}  // namespace cct
