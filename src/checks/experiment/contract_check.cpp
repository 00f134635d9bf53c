#include "checks/experiment/contract_check.h"

#include "subject/checks.h"
#include "subject/operators.h"

namespace cct {

PlainRuns::PlainRuns(const Subject& subject, const Sample& sample, uint64_t seed)
    : seed_(seed), forward_(ExperimentKind::Operator, subject, sample, {.seed = seed}) {}

Baseline* PlainRuns::reverse() {
  if (!reverse_) {
    reverse_.emplace(ExperimentKind::Backward, forward_.subject(), forward_.sample(),
                     Execution::Setup{.seed = seed_});
  }
  return reverse_->failure() ? nullptr : &*reverse_;
}

Result ContractCheck::examine_sample(const Subject& subject, const Sample& sample,
                                     const Options& options) const {
  if (moves_elements() && addresses_memory(subject.name())) {
    return verdict_because(Verdict::NotApplicable, "it is defined by its input's layout");
  }
  PlainRuns plain(subject, sample, options.seed);
  if (const std::optional<Result>& failure = plain.forward().failure()) return *failure;
  Ledger ledger;
  judge(plain, options, ledger);
  return std::move(ledger).result();
}

}  // namespace cct
