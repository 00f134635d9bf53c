#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/default_check.h"
#include "checks/experiment/ledger.h"

namespace cct {

// A sample's plain runs. The backward is run when it is first asked for.
class PlainRuns {
 public:
  PlainRuns(const Subject& subject, const Sample& sample, uint64_t seed);

  Baseline& forward() { return forward_; }

  // Null if the backward does not apply or throws, which is for `backward` to report.
  Baseline* reverse();

  Baseline& longest() { return reverse() != nullptr ? *reverse() : forward_; }

 private:
  uint64_t seed_;
  Baseline forward_;
  std::optional<Baseline> reverse_;
};

// A check that holds other runs of a sample to its plain ones.
class ContractCheck : public DefaultCheck {
  Result examine_sample(const Subject& subject, const Sample& sample,
                        const Options& options) const final;

  // Whether it puts the same values elsewhere in memory.
  virtual bool moves_elements() const { return false; }

  // Called only if the plain forward runs.
  virtual void judge(PlainRuns& plain, const Options& options, Ledger& ledger) const = 0;
};

}  // namespace cct
