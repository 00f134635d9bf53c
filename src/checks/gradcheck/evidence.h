#pragma once

#include <cct/options.h>

#include "checks/gradcheck/diagnosis.h"

namespace cct {

// What a script needs to show a finding of gradcheck's again.
struct Evidence {
  Sample sample{};
  // The gradients of each backward, one for each tensor that the step before gives. For the forward
  // those are its outputs that are defined, and then the arguments that it writes.
  std::vector<Tensors> seeds{};
  double limit = 0;

  // For a slope: one interval of its line, for each tensor that the last backward differentiates
  // by.
  Tensors shifts{};
  bool is_at_sample = false;

  // Otherwise an element of the last step's results, which is another in a wider type.
  c10::ScalarType wider = at::kDouble;
  size_t result = 0;
  int64_t element = 0;
};

// The places of those tensors among the step's results.
std::vector<size_t> places_in_script(const Baseline& plain, size_t step);

// With the seeds of the baseline's own backwards, as far as `last`.
Evidence evidence_up_to(const Baseline& plain, size_t last);

Evidence evidence_of(const Derivative& function, const WrongSlope& wrong);

// That of the first `gradient_mismatch` or `precision_mismatch`, if gradcheck finds one.
std::optional<Evidence> find_evidence(const Subject& subject, const Sample& sample,
                                      const Options& options);

}  // namespace cct
