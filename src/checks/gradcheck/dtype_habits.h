#pragma once

#include <set>

#include "checks/experiment/baseline.h"

namespace cct {

// The ways in which a subject is meant to be another function in another dtype.
class DtypeHabits {
 public:
  // Watches one run of a user's subject.
  explicit DtypeHabits(Baseline& own);

  // A seed gives other numbers in each dtype, and a float has other bits.
  bool may_give_other_values() const { return draws_ || reads_bits_; }

  // Its reruns, in which a wider run keeps the constants that it takes from `finfo`.
  Reruns reruns() const;

 private:
  const Baseline& own_;
  bool draws_;
  bool reads_bits_ = false;
  std::set<double> constants_;
};

}  // namespace cct
