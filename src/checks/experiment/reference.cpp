#include "checks/experiment/reference.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "compare/closeness.h"

namespace cct {

Reference::Reference(Baseline& plain, const Options& options, const Given& given, Sides sides)
    : plain_(plain),
      results_(given.empty() ? plain.results() : plain.run_on(given)),
      judge_({.tolerance = options.tolerance}, plain.reruns(given), sides) {}

std::optional<Reference::Disagreement> Reference::compare(size_t step, const Tensors& found) {
  const Tensors& wanted = results(step);
  if (found.size() != wanted.size()) return Disagreement{.text = "the number of outputs differs"};
  std::optional<Disagreement> first;
  const std::vector<Slot>& inputs = plain_.execution().slots();
  const size_t outputs = step == 0 ? found.size() - inputs.size() : found.size();
  for (size_t i = 0; i < found.size(); ++i) {
    // Whether an input that is not marked as written stays as it was is for `schema` to say.
    if (i >= outputs && !inputs[i - outputs].written) continue;
    at::Tensor actual = found[i];
    at::Tensor expected = wanted[i];
    if ((!actual.defined() && !expected.defined()) || identical(actual, expected)) continue;
    if (step > 0 && !actual.defined()) actual = at::zeros_like(expected);
    if (step > 0 && !expected.defined()) expected = at::zeros_like(actual);
    const auto difference = judge_.difference(std::to_string(i), actual, expected, step);
    if (!difference || (first && !difference->doubt.empty())) continue;
    first = {i, absl::StrCat(plain_.experiment().names(step)[i], " ", difference->description),
             difference->doubt};
    if (difference->doubt.empty()) break;
  }
  return first;
}

std::optional<Reference::Disagreement> Reference::find_new_nan(size_t step,
                                                               const Tensors& found) const {
  const auto is_finite = [](const at::Tensor& tensor) {
    return as_doubles(tensor).isfinite().all().item<bool>();
  };
  for (size_t i = 0; i < std::min(found.size(), results(step).size()); ++i) {
    const at::Tensor& expected = results(step)[i];
    if (is_dense(found[i]) && is_dense(expected) && is_finite(expected) && !is_finite(found[i])) {
      return Disagreement{i, plain_.experiment().names(step)[i] + " is not finite"};
    }
  }
  return std::nullopt;
}

bool Reference::is_of_ties(size_t step, const Tensors& found, size_t index) {
  return found.size() == results(step).size() &&
         judge_.is_of_ties(found[index], {step, std::to_string(index), results(step)[index]});
}

}  // namespace cct
