#pragma once

#include "compare/magnitudes.h"

namespace cct {

// How far rounding may take one tensor: each element, and each slice as a whole. It starts from a
// few units, and perturbed runs widen it. See Note [The model of noise].
class Envelope {
 public:
  // How a tensor lies in it.
  struct Fit {
    at::Tensor allowed{};   // For each element: 0 if it is outside, and else infinity.
    std::string pattern{};  // "is 1.05 times the reference's in [3]", if rounding is not like that.
    bool holds = true;
    // Of the elements' errors, as shares of their scales.
    double largest = 0;  // Even of those that are nearer to the truth.
    double rms = 0;
    double rms_above_residue = 0;  // Without those that a rounding of 1 would leave.
    double excess = 0;  // The largest error, as a multiple of what its element is allowed.
  };

  // `truth` is `rounded` in a wider type, and may be undefined. Neither is empty.
  Envelope(const at::Tensor& rounded, const at::Tensor& truth, const Format& format);

  // Takes in how far a perturbed run lands from the one that it perturbs. Either may be undefined.
  void widen(const at::Tensor& run, const at::Tensor& base);

  // Lets every element jump as far as any has.
  void pool();

  // With a `truth`, an element may as well be close to that, or nearer to it than `expected` is.
  Fit fit(const at::Tensor& actual, const at::Tensor& expected, const at::Tensor& truth = {}) const;

  // The smallest factor, less 1, that the whole tensor could not be off by.
  double resolution() const;

  // Whether the tensor is zero but for rounding, so that no share of it means anything.
  bool is_zero() const { return is_zero_; }

 private:
  // The weighted mean of errors over each slice: a gain along the values, or a bias along ones.
  struct Pattern {
    Slicing slicing;
    bool is_gain;
    at::Tensor total;  // Of the weights in each slice.
    at::Tensor reach;
  };

  at::Tensor direction_of(const Pattern& pattern) const;
  at::Tensor measure(const Pattern& pattern, const at::Tensor& errors) const;
  at::Tensor limit_of(const Pattern& pattern) const;
  at::Tensor allowances() const;
  // Its description, and the share of the errors that it accounts for.
  std::pair<std::string, double> find_pattern(const at::Tensor& errors, const at::Tensor& actual,
                                              const at::Tensor& expected) const;

  double unit_;  // Zero for integers.
  bool is_zero_ = false;
  at::Tensor scales_;
  // All of these are shares of `scales_`.
  at::Tensor values_;
  at::Tensor reach_;
  at::Tensor may_overflow_;  // Whether a run was finite where its base was not, or the reverse.
  double spread_ = 0;        // But this is the largest norm of a run's errors.
  std::vector<Pattern> patterns_;
};

// Whether each element is within the least that any envelope allows. It saves making one.
bool agree_in_last_digits(const at::Tensor& actual, const at::Tensor& expected,
                          const Format& format);

}  // namespace cct
