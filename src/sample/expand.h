#pragma once

#include "subject/case.h"

namespace cct {

struct Expansion {
  uint64_t seed = 0;
  std::vector<c10::ScalarType> dtypes{};  // Empty means the entry's own.
  bool variations = true;  // Layouts, subsets of inputs requiring grad, unused outputs.
  bool variants = true;    // The operator's in-place and out= forms.
  std::string device{};    // Where guesses are tried, if not on the CPU.
};

// Why this LibTorch cannot run the entry. Empty if it can.
std::string unavailable_reason(const OpInfo& entry);

// The entry's cases, in a fixed order. They depend on the seed and the entry's name alone.
// Calls the entry's sample functions and, for variants, its operator, so it may throw or crash.
std::vector<Case> expand(const OpInfo& entry, const Expansion& expansion);

}  // namespace cct
