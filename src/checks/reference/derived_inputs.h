#pragma once

#include "checks/reference/special_values.h"

// Note [Inputs that nobody chose]
// A search takes an example to extremes, where two sound programs may part in ways that nobody
// would call a fault. So on a derived sample:
// - a candidate may refuse the call;
// - where the reference overflows, or leaves its domain, it has no answer to hold the candidate to;
// - an error is none if it is a mere residue beside the result, or beside the example's;
// - an absolute tolerance that was chosen for the example grows with the result;
// - a result that ties decide is not compared, nor is a gradient whose error is erratic;
// - a NaN need only come out again.
namespace cct {

// These start the reasons of results.
inline constexpr std::string_view kReferenceRefuses = "the reference refuses it: ";
inline constexpr std::string_view kCandidateRefuses = "the candidate refuses it: ";

// Whether the exception is a refusal of a derived sample, and no accident.
bool is_a_refusal(const Finding& thrown, const Sample& sample);

// The comparison without the tolerances that `DerivedInputs` applies in its own way.
Comparison without_tolerances(Comparison comparison);

class DerivedInputs {
 public:
  // Keeps references to the execution and the comparison.
  DerivedInputs(const Execution& reference, const Observation& expected,
                const Comparison& comparison);

  // Whether infinities among the inputs leave nothing to compare.
  bool is_spoiled() const { return infinities_ == Infinities::Spoiling; }
  bool has_left_out_results() const { return has_left_out_results_; }

  // Takes out of the two all that is no fault.
  void excuse(Judge& judge, const Reruns& reruns, Observation& actual, Observation& expected);

 private:
  // The reference's tensor of this name on the example, or an undefined one.
  at::Tensor usual(std::string_view name);
  bool is_out_of_range(const NamedTensor& expected);
  bool is_decided_by_ties(const NamedTensor& expected);
  void excuse_indices(const NamedTensor& expected, at::Tensor& actual);
  void excuse_values(Judge& judge, const NamedTensor& expected, at::Tensor& actual);
  c10::ScalarType narrowest();
  double growth();
  double size_on_example(std::string_view name);
  double residue_in(c10::ScalarType dtype);
  bool is_erratic(const NamedTensor& expected, const at::Tensor& actual);
  at::Tensor allowance_for(const NamedTensor& expected);

  const Execution* reference_;
  const Comparison* comparison_;
  Infinities infinities_;
  Reruns reruns_;
  bool has_left_out_results_ = false;
  // The candidate's and the reference's results on inputs that have moved a little.
  std::optional<std::pair<NamedTensors, NamedTensors>> beside_;
  std::optional<double> growth_;
  std::optional<c10::ScalarType> narrowest_;
  std::optional<Steps> off_ties_;  // The first is on the ties.
  std::optional<NamedTensors> on_example_;
};

}  // namespace cct
