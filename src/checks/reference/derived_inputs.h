#pragma once

#include "checks/reference/observation.h"

// Note [Inputs that nobody chose]
// A search takes an example to extremes, where two sound programs may part in ways that nobody
// would call a fault. So on a derived sample:
// - a candidate may refuse the call;
// - where the reference overflows, or leaves its domain, it has no answer to hold the candidate to;
// - an error is none if it is a mere residue beside the result, or beside the example's;
// - an absolute tolerance that was chosen for the example grows with the result;
// - a NaN need only come out again.
namespace cct {

inline constexpr const char* kSwallowedNan = "swallowed_nan";
// These start the reasons of results.
inline constexpr std::string_view kReferenceRefuses = "the reference refuses it: ";
inline constexpr std::string_view kCandidateRefuses = "the candidate refuses it: ";

// Whether the exception is a refusal of a derived sample, and no accident.
bool is_a_refusal(const Finding& thrown, const Sample& sample);

// The comparison without the tolerances that `DerivedInputs` applies in its own way.
Comparison without_tolerances(Comparison comparison);

// If an input has a NaN: the finding for the first output that should have one and has none. The
// outputs then get those NaNs, so that it is said once.
std::optional<Finding> find_swallowed_nan(const Execution& reference, Observation& actual,
                                          const Observation& expected);

class DerivedInputs {
 public:
  // Keeps references to both.
  DerivedInputs(const Execution& reference, const Comparison& comparison);

  // Whether an infinity among the inputs makes a NaN, so that the call says nothing.
  bool is_no_mask(const Observation& expected) const;

  // Takes out of the two all that is no fault.
  void excuse(Judge& judge, Observation& actual, Observation& expected);

 private:
  // The reference's tensor of this name on the example, or an undefined one.
  at::Tensor usual(std::string_view name);
  bool is_out_of_range(const NamedTensor& expected);
  double size_on_example(std::string_view name);
  double residue_in(c10::ScalarType dtype);
  at::Tensor allowance_for(const NamedTensor& expected);

  const Execution* reference_;
  const Comparison* comparison_;
  std::optional<double> growth_;
  std::optional<NamedTensors> on_example_;
};

}  // namespace cct
