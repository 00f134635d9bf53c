#pragma once

#include <cct/check.h>

namespace cct {

// A check that holds a compiler to eager, on --device or else where the sample's tensors are.
class ParityCheck : public Check {
 public:
  bool always_applies(const Options& /*options*/) const final { return true; }
  std::vector<Flag> flags() const override;
  void validate(const Options& options) const override;
  Result run(const Subject& subject, const Sample& sample, const Options& options) const final;

 private:
  virtual Result compare(const Subject& subject, const Sample& sample,
                         const Options& options) const = 0;
};

// Runs a comparison of two models as such a check would its own.
Result compare_on_device(const Subject& reference, const Sample& sample, const Options& options,
                         const std::function<Result(const Sample&)>& compare);

}  // namespace cct
