#pragma once

#include <cct/sample.h>

#include <set>
#include <string>

namespace cct {

// What plain runs make of a guessed sample, worst first.
enum class Fitness : uint8_t {
  Refused,
  BrokenDerivative,  // The forward run is sound, but a derivative throws or is NaN.
  NoDerivative,
  Differentiable,
};

struct Screening {
  Fitness fitness = Fitness::Refused;
  std::string complaint{};  // Why it is refused or broken.
  // The arguments that require grad and get none, which the operator takes as constants.
  std::set<size_t> constants{};
};

// Makes the plain runs that the default checks start from, so that a sample that passes cannot make
// them report an error. Wraps nothing: it cannot see, or hide, a fault of compliance.
// The sample's tensors must be contiguous, and share no memory.
Screening screen_sample(const Subject& subject, const Sample& sample);

}  // namespace cct
