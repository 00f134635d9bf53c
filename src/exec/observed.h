#pragma once

#include "intercept/observer.h"
#include "subject/forwarding.h"

namespace cct {

// An observer that is also told when a subject's forward or backward begins.
class RunObserver : public Observer {
 public:
  virtual void begin_forward() {}
  virtual void begin_backward() {}
};

// A subject whose every forward and backward runs under the observer. It refers to both.
class ObservedSubject final : public ForwardingSubject {
 public:
  ObservedSubject(const Subject& inner, RunObserver& observer)
      : ForwardingSubject(inner), observer_(&observer) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override;

 private:
  RunObserver* observer_;
};

}  // namespace cct
