#pragma once

#include <cct/check.h>
#include <cct/compare.h>

#include "compare/weighing.h"

namespace cct {

// "grad(weight)". A name of this form can be waived, may be absent if it is all zeros, and must not
// share memory with the reference's.
std::string gradient_name(std::string_view of);

// How one tensor differs from its reference.
struct Difference {
  std::string rule{};
  std::string description{};  // Follows the tensor's name.
  std::string doubt{};        // Why it may be no fault. Empty if it is one.
};

// Decides what "differs" means, for every check that holds a run to a reference, and collects what
// it finds.
class Judge {
 public:
  explicit Judge(Comparison comparison, Reruns reruns = {}, Sides sides = Sides::OtherKernels);

  // Compares one pair, either of which may be undefined, and records nothing. `name` and `step` are
  // where the reruns have the tensor.
  std::optional<Difference> difference(const std::string& name, const at::Tensor& actual,
                                       const at::Tensor& expected, size_t step = 0);

  // Pairs the tensors by name, and records a finding `at` each name that differs, unless it has
  // one already. An undefined tensor counts as absent.
  void compare(const NamedTensors& actual, const NamedTensors& expected, std::string_view phase,
               size_t step = 0);

  // How a tensor of the reference differs from its `truth`, by more than its own rounding explains.
  std::optional<Difference> error_of(const Witnesses::Place& own, const at::Tensor& truth);

  // Whether breaking the inputs' ties moves the reference about as far, as at a singular matrix.
  bool is_of_ties(const at::Tensor& actual, const Witnesses::Place& expected);

  // For when `Reruns::candidate` has come to run another one.
  void forget_candidate() { weighing_.witnesses().forget_candidate(); }

  // Records a finding that the caller made, such as an exception.
  void add(Finding finding) { findings_.push_back(std::move(finding)); }

  // `violation` if there are findings, `inconclusive` if there are only doubts, and else `pass`.
  Result result() const;

 private:
  bool is_waived(std::string_view name) const;
  std::optional<Difference> value_difference(const at::Tensor& actual,
                                             const Witnesses::Place& expected);
  std::optional<Difference> weigh(const at::Tensor& actual, const at::Tensor& expected,
                                  const Witnesses::Place& place);
  void record(const at::Tensor& actual, const Witnesses::Place& expected, std::string_view phase);

  Comparison comparison_;
  Weighing weighing_;
  Sides sides_;
  std::vector<Finding> findings_;
  std::string first_doubt_;
  double resolution_ = 0;
};

// Has a pass say so if it is too coarse to take for granted.
void remark_on_resolution(Result& result);

// The rules that a judge's findings name.
std::vector<Check::Rule> comparison_rules();

}  // namespace cct
