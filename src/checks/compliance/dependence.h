#pragma once

#include <array>

#include "checks/experiment/baseline.h"

namespace cct {

// Finds out, by running on other values, which results of a plain run depend on its inputs.
class Dependence {
 public:
  explicit Dependence(const Baseline& plain) : plain_(plain) {}

  // Whether the step's result number `index` does.
  bool holds_of(size_t step, size_t index);

 private:
  static constexpr std::array kFactors = {0.75, -1.25};

  const Baseline& plain_;
  std::vector<Steps> rescaled_;  // For the first few factors.
};

}  // namespace cct
