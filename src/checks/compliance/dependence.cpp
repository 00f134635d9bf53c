#include "checks/compliance/dependence.h"

#include <ATen/ATen.h>

#include "compare/judge.h"

namespace cct {
namespace {

Steps run_rescaled(const Baseline& plain, double factor) {
  const auto rescale = [factor](const at::Tensor& tensor) {
    const at::Tensor values = tensor.detach();
    if (is_inexact(tensor)) {
      return (values * factor).requires_grad_(tensor.requires_grad());
    }
    // A positive factor leaves indices alone, in case zeros are refused.
    return factor > 0 ? values : at::zeros_like(values);
  };
  Sample sample = plain.sample();
  sample.args = map_tensors(sample.args, rescale);
  Execution::Setup setup = plain.execution().setup();
  setup.change_state = rescale;
  return Baseline(plain.kind(), plain.subject(), sample, setup).numbered_results();
}

}  // namespace

bool Dependence::holds_of(size_t step, size_t index) {
  const Tensors& results = plain_.results(step);
  for (size_t i = 0; i < kFactors.size(); ++i) {
    if (i == rescaled_.size()) rescaled_.push_back(run_rescaled(plain_, kFactors.at(i)));
    const Steps& other = rescaled_[i];
    if (step < other.size() && other[step].size() == results.size() &&
        Judge({}).difference("", other[step][index].tensor, results[index])) {
      return true;
    }
  }
  return false;
}

}  // namespace cct
