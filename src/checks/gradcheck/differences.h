#pragma once

#include <span>

#include "checks/gradcheck/derivative.h"

// Note [Slopes along a line]
// A formula is judged along a line through the sample, on a weighted sum of the outputs. The
// function is run at nine points, which gives eight slopes. Where they are smooth, the two in the
// middle are what the formula must give, and their roughness is the error. The formula is run at
// those points too, since in a narrow dtype the steps are long and cross kinks. Then it must be
// right on average, and the error is the spread of its misses. Either way the noise is measured by
// moving the inputs, so it does not matter where it comes from.
namespace cct {

// An entry of the Jacobian is one with a single weight and a single shift.
struct Line {
  Vector weights{};  // For the outputs. Zero leaves one out, even a NaN.
  Vector shifts{};   // For the inputs, each about as large as its step.
};

// What came of a line. The numbers are changes over its shifts.
struct Slope {
  enum class Verdict : uint8_t { Agrees, Unsettled, Wrong };

  Verdict verdict = Verdict::Unsettled;
  double formula = NAN;
  double numeric = NAN;
  double limit = INFINITY;       // How far apart they may be.
  double error = INFINITY;       // The part of that which was measured.
  double magnitude = 0;          // What the limit is a share of.
  double scale = 1;              // Of the shifts, for the step that decided.
  double steepest = INFINITY;    // Of the intervals' slopes.
  bool is_rough = false;         // Whether the function has a kink or a jump on it.
  bool is_at_sample = false;     // Whether the sample decided, and not the whole line.
  bool is_right_beside = false;  // Whether the formula is right at the other points.
};

class FiniteDifferences {
 public:
  explicit FiniteDifferences(Derivative& function);

  // Whether the function is computed in less than double precision.
  bool is_coarse() const { return precision_ > epsilon(at::kDouble); }
  double precision() const { return precision_; }

  // How far a formula may be from a slope with no error, as a share of that.
  double tolerance() const;

  // The same for each of its terms, which cancel.
  double term_tolerance() const;

  // The usual step for an input element.
  double step(size_t input) const { return steps_[input]; }

  // Half the change in the function from `-shifts` to `shifts`.
  Vector central(const Vector& shifts);

  // The multiple of the line's shifts at which its slope has the least error.
  double sharpest_scale(const Line& line);

  // Tries steps of several sizes. A disagreement below `negligible` is none, and a formula that is
  // zero is held to a share of `usual`.
  Slope judge(const Line& line, double negligible, double usual);

  // Whether the outputs that have a weight are the same in every run.
  bool is_repeatable(const Vector& weights);

 private:
  std::span<const double> steps_to_try() const;
  Slope settle(const Line& line, double negligible, double usual);
  Slope measure(const Line& line, double scale, double negligible, double usual);

  Derivative& function_;
  double precision_;
  Vector steps_;
  std::vector<bool> is_repeatable_;
};

}  // namespace cct
