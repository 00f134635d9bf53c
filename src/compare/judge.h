#pragma once

#include <cct/check.h>
#include <cct/compare.h>

#include <functional>

namespace cct {

using NamedTensors = std::vector<NamedTensor>;

// "grad(weight)". A name of this form can be waived, may be absent if it is all zeros, and must not
// share memory with the reference's.
std::string gradient_name(std::string_view of);

// The tensor of that name, or an undefined one.
at::Tensor find_tensor(const NamedTensors& tensors, std::string_view name);

// Further runs of the reference, which tell a fault from noise. Each is optional, may throw, and is
// made at most once, and only when values differ.
struct Reruns {
  std::function<NamedTensors()> precise{};  // In double precision.
  std::function<NamedTensors()> again{};    // With other random numbers and unwritten memory.
};

// How one tensor differs from its reference.
struct Difference {
  std::string rule{};
  std::string description{};  // Follows the tensor's name.
  std::string doubt{};        // Why it may be no fault. Empty if it is one.
};

// Compares a candidate's tensors with the reference's, and collects what it finds.
class Judge {
 public:
  explicit Judge(Comparison comparison, Reruns reruns = {});

  // Compares one pair, either of which may be undefined, and records nothing.
  std::optional<Difference> difference(const std::string& name, const at::Tensor& actual,
                                       const at::Tensor& expected);

  // Pairs the tensors by name, and records a finding `at` each name that differs, unless it has
  // one already. An undefined tensor counts as absent.
  void compare(const NamedTensors& actual, const NamedTensors& expected, std::string_view phase);

  // Records a finding that the caller made, such as an exception.
  void add(Finding finding) { findings_.push_back(std::move(finding)); }

  // `violation` if there are findings, `inconclusive` if there are only doubts, and else `pass`.
  Result result() const;

 private:
  class LazyRun {
   public:
    explicit LazyRun(std::function<NamedTensors()> run) : run_(std::move(run)) {}
    // Undefined unless the run has a tensor of this name and these sizes.
    at::Tensor find(std::string_view name, at::IntArrayRef sizes);

   private:
    std::function<NamedTensors()> run_;
    NamedTensors tensors_;
  };

  bool is_waived(std::string_view name) const;
  std::optional<Difference> value_difference(const std::string& name, const at::Tensor& actual,
                                             const at::Tensor& expected);
  bool is_signal(const std::string& name, const at::Tensor& expected);
  std::string doubt(const std::string& name, const at::Tensor& actual, const at::Tensor& expected);
  void record(const std::string& name, const at::Tensor& actual, const at::Tensor& expected,
              std::string_view phase);

  Comparison comparison_;
  LazyRun precise_;
  LazyRun again_;
  std::vector<Finding> findings_;
  std::string first_doubt_;
};

// The rules that a judge's findings name.
std::vector<Check::Rule> comparison_rules();

}  // namespace cct
