#pragma once

#include <cct/check.h>

#include "checks/experiment/experiment.h"

namespace cct {

// A check that runs under `StandardConditions`, on --device or else where the sample's tensors are.
class DefaultCheck : public Check {
 public:
  std::vector<Flag> flags() const override;
  void validate(const Options& options) const override;
  Result run(const Subject& subject, const Sample& sample, const Options& options) const final;

 private:
  // The longest experiment that it starts from.
  virtual ExperimentKind kind() const { return ExperimentKind::Backward; }

  // With finite differences. Only such a check sees captured tensors, which can take on other
  // values but cannot be wrapped. See Note [Captured tensors].
  virtual bool compares_formulas() const { return false; }

  // Whether it reports an access outside a tensor, which it then looks for before any other run.
  virtual bool checks_bounds() const { return false; }

  // What only shows before anything else has called the subject.
  virtual std::optional<Finding> judge_first_call(const Subject& /*subject*/,
                                                  const Sample& /*sample*/) const {
    return std::nullopt;
  }

  virtual Result examine_sample(const Subject& subject, const Sample& sample,
                                const Options& options) const = 0;

  Result examine(const Subject& subject, const Sample& sample, const Options& options) const;
  // See Note [PyTorch's faults].
  void excuse_faults_of_calls(Result& result, const Subject& subject, const Sample& sample,
                              Options options) const;
};

}  // namespace cct
