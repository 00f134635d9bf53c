#pragma once

#include "compare/witnesses.h"

namespace cct {

// What the model of noise makes of a difference in values.
struct Weight {
  enum class Kind : uint8_t { Rounding, Doubt, Fault };

  Kind kind = Kind::Rounding;
  std::string description{};  // Unless it is rounding. Follows the tensor's name.
  std::string doubt{};
  double resolution = 0;
};

// Puts a difference to the witnesses, cheapest first. See Note [The model of noise].
class Weighing {
 public:
  Weighing(Reruns reruns, Sides sides) : witnesses_(std::move(reruns), sides), sides_(sides) {}

  Witnesses& witnesses() { return witnesses_; }

  // One of `actual` and `expected` is the tensor at `place`, whose noise is what may excuse.
  Weight weigh(const at::Tensor& actual, const at::Tensor& expected, const Witnesses::Place& place);

  // Whether the difference is within what breaking the inputs' ties does to that element, or if
  // `anywhere` to any element.
  bool is_of_ties(const at::Tensor& actual, const at::Tensor& expected,
                  const Witnesses::Place& place, bool anywhere);

 private:
  // An envelope, as far as it has been widened.
  struct Measured {
    at::Tensor tensor;  // Keeps its address from being used again.
    Format format;
    Envelope envelope;
    bool has_all_runs = false;
  };

  Measured& measured(const Witnesses::Place& place, c10::ScalarType dtype);
  Weight conclude(const at::Tensor& actual, const at::Tensor& expected,
                  const Witnesses::Place& place, const Measured& known, const Envelope::Fit& fit);
  std::optional<Weight> weigh_widened(const Witnesses::Place& place, const Format& format);
  bool is_a_worse_sum(const at::Tensor& actual, const Witnesses::Place& place,
                      const Format& format);

  Witnesses witnesses_;
  Sides sides_;
  std::map<std::pair<const c10::TensorImpl*, c10::ScalarType>, Measured> measured_;
};

}  // namespace cct
