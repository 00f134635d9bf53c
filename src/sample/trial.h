#pragma once

#include <cct/sample.h>

#include <string>

namespace cct {

// What plain runs make of a guessed sample, worst first.
enum class Fitness : uint8_t {
  Refused,
  BrokenDerivative,  // The forward run is sound, but a derivative throws or is NaN.
  NoDerivative,
  Differentiable,
};

struct Trial {
  Fitness fitness = Fitness::Refused;
  std::string complaint{};  // Why it is refused or broken.
};

// Makes the plain runs that the default checks start from, so that a sample that passes cannot make
// them report an error. Wraps nothing: a trial cannot see, or hide, a fault of compliance.
Trial try_sample(const Subject& subject, const Sample& sample);

}  // namespace cct
