#include "exec/observed.h"

namespace cct {
namespace {

class ObservedInstance final : public ForwardingInstance {
 public:
  ObservedInstance(std::unique_ptr<Instance> inner, RunObserver& observer)
      : ForwardingInstance(std::move(inner)), observer_(&observer) {}

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    observer_->begin_forward();
    const ObserverScope scope(*observer_);
    return inner_->call(std::move(args), state);
  }

  void resume(c10::ArrayRef<at::Tensor> state, const std::function<void()>& backward) override {
    observer_->begin_backward();
    const ObserverScope scope(*observer_);
    inner_->resume(state, backward);
  }

 private:
  RunObserver* observer_;
};

}  // namespace

std::unique_ptr<Instance> ObservedSubject::instantiate(c10::Device device,
                                                       c10::ScalarType dtype) const {
  return std::make_unique<ObservedInstance>(inner_->instantiate(device, dtype), *observer_);
}

}  // namespace cct
