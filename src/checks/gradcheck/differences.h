#pragma once

#include <map>
#include <span>

#include "checks/gradcheck/derivative.h"

namespace cct {

// One entry of the Jacobian.
struct JacobianEntry {
  size_t input = 0;
  size_t output = 0;
  double formula = 0;
  double numeric = 0;
};

// What finite differences make of some entries of one column.
struct ColumnOutcome {
  std::vector<JacobianEntry> wrong{};
  bool settles = true;  // False at a kink or a jump, or with too little precision.
};

// Finite differences of a function, with steps and tolerances that suit its precision and the size
// of its inputs. A difference counts against a formula only by more than its own measured error.
class FiniteDifferences {
 public:
  explicit FiniteDifferences(Derivative& function);

  // How far apart a formula and a difference may be, as a share of their size.
  double tolerance() const { return tolerance_; }

  // The usual step for an input element.
  double step(size_t input) const { return steps_[input]; }

  // Half the change in the function from `-shift` to `shift`.
  Vector central(const Vector& shift);

  // Judges entries of one column, given their formulas. Disagreements below `negligible` are none.
  ColumnOutcome judge(std::vector<JacobianEntry> entries, double negligible);

  // Whether the formula's entry is another when new memory holds other values.
  bool reads_unwritten_memory(const JacobianEntry& entry);

 private:
  struct Estimate {
    double value = NAN;
    double roughness = INFINITY;  // The error that comes of the function's shape.
    double noise = 0;             // And that which comes of rounding.

    double error() const { return roughness + noise; }
    bool is_smooth(double tolerance) const;
  };

  std::vector<Estimate> estimate(size_t input, double step);
  std::vector<Estimate> best_estimates(std::span<const JacobianEntry> entries);
  const Vector& value_noise();
  double formula_noise(const JacobianEntry& entry);
  bool is_repeatable(size_t output);

  Derivative& function_;
  double tolerance_;
  Vector steps_;
  Vector value_noise_;
  std::map<size_t, Vector> formula_noise_;  // By row.
  std::vector<bool> is_repeatable_;
};

}  // namespace cct
