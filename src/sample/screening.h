#pragma once

#include <cct/sample.h>

#include <set>
#include <string>

namespace cct {

// What the forward call makes of a guessed sample, worst first.
enum class Fitness : uint8_t {
  Refused,
  NothingRequiresGrad,
  NoDerivative,  // No result requires grad, or the operator declares that it has no derivative.
  Differentiable,
};

struct Screening {
  Fitness fitness = Fitness::Refused;
  std::string complaint{};  // Why it is refused.
  // The arguments that the operator refuses to differentiate by, when it takes others.
  std::set<size_t> constants{};
};

// Makes plain forward calls alone. Whatever goes wrong in a derivative or under a wrapper is
// evidence, for the checks to find. The sample's tensors must be contiguous, and share no memory.
Screening screen_sample(const Subject& subject, const Sample& sample,
                        const std::string& device = "");

}  // namespace cct
