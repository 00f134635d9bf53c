#pragma once

#include "checks/experiment/baseline.h"
#include "compare/judge.h"

namespace cct {

// A run of a baseline's steps that other runs must agree with.
class Reference {
 public:
  // One result that does not.
  struct Disagreement {
    size_t index = 0;
    std::string text{};   // "output differs in ...".
    std::string doubt{};  // Why it may be no fault. Empty if it is one.
  };

  // The baseline's own run, or a new one on `given`. Throws if the subject does.
  Reference(Baseline& plain, const Options& options, const Given& given = {},
            Sides sides = Sides::SameKernels);

  const Tensors& results(size_t step) const { return results_.at(step); }

  // The first result of the step that is wrong, or else the first that is in doubt. A gradient that
  // is undefined is one of zeros.
  std::optional<Disagreement> compare(size_t step, const Tensors& found);

  // The first result with a NaN where the reference's has none, as from the gaps between elements.
  std::optional<Disagreement> find_new_nan(size_t step, const Tensors& found) const;

  // Whether the result that `found` disagrees in is one that the inputs' ties decide.
  bool is_of_ties(size_t step, const Tensors& found, size_t index);

 private:
  Baseline& plain_;
  std::vector<Tensors> results_;
  Judge judge_;
};

}  // namespace cct
