#pragma once

#include "checks/experiment/baseline.h"

// Which of a sample's derivatives a check owes.
namespace cct {

// Whether one of its tensors requires grad.
bool asks_for_gradients(const Sample& sample);

// If none of the sample's tensors requires grad, the sample with that turned on wherever a backward
// exists to be checked. Otherwise the sample as it is.
Sample with_implied_gradients(const Subject& subject, const Sample& sample);

// A subject and a sample with some leaves and some outputs left out of the backward.
struct Narrowed {
  Narrowed(const Subject& whole, const Sample& its_sample,
           const std::vector<std::string>& frozen_slots, const Ints& unused_outputs);

  SubjectPtr subject;  // Refers to `whole`.
  Sample sample;
};

using Examine = c10::function_ref<Result(const Subject&, const Sample&)>;

// Examines the sample. Where a derivative is declared not to exist, it examines each part that does
// not need that one, and joins what they say.
Result examine_in_parts(ExperimentKind kind, const Subject& subject, const Sample& sample,
                        Examine examine);

}  // namespace cct
