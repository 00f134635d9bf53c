#pragma once

#include <cct/check.h>

namespace cct {

// A check that runs under `StandardConditions`, on --device or else where the sample's tensors are.
class DefaultCheck : public Check {
 public:
  std::vector<Flag> flags() const override;
  void validate(const Options& options) const override;
  Result run(const Subject& subject, const Sample& sample, const Options& options) const final;

 private:
  virtual Result examine_sample(const Subject& subject, const Sample& sample,
                                const Options& options) const = 0;
};

}  // namespace cct
