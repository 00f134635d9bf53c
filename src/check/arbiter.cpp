#include "check/arbiter.h"

#include <ATen/ATen.h>

#include "compare/closeness.h"

namespace cct {
namespace {

// In single precision, a difference within this many tolerances of the largest element cannot be
// told from rounding: the plain run's formula may just be the more accurate of two.
constexpr double kDoubtfulFactor = 25;

bool is_double(const at::Tensor& tensor) {
  return c10::toRealValueType(tensor.scalar_type()) == at::kDouble;
}

at::Tensor rescaled(const at::Tensor& tensor, double factor) {
  const at::Tensor values = tensor.detach();
  if (tensor.is_floating_point() || tensor.is_complex()) {
    return (values * factor).requires_grad_(tensor.requires_grad());
  }
  // The first factor leaves indices alone, in case zeros are refused.
  return factor > 0 ? values : at::zeros_like(values);
}

}  // namespace

std::optional<std::string> Arbiter::objection(size_t step, size_t index, const at::Tensor& actual) {
  const at::Tensor& expected = plain_.results(step)[index];
  const std::optional<Mismatch> mismatch = find_mismatch(actual, expected, tolerance_);
  if (!mismatch) return std::nullopt;

  const at::Tensor* again =
      testimony(repeated_, step, index, [&] { return plain_.sample(); }, nullptr);
  if (again == nullptr || find_mismatch(*again, expected, tolerance_)) {
    doubt_ = "two plain runs disagree";
    return std::nullopt;
  }
  const bool is_inexact = mismatch->kind == Mismatch::Kind::Values &&
                          (expected.is_floating_point() || expected.is_complex());
  // A `dtype` argument may widen a result, and with it the rounding of narrower inputs.
  const bool is_all_double =
      is_double(expected) && c10::toRealValueType(main_dtype(plain_.sample())) == at::kDouble;
  if (!is_inexact || is_all_double) return mismatch->description;

  // In double precision the generator gives other numbers.
  const at::Tensor* truth = plain_.drew_random_numbers()
                                ? nullptr
                                : testimony(
                                      in_double_, step, index,
                                      [&] { return to_double(plain_.subject(), plain_.sample()); },
                                      [](const at::Tensor& tensor) { return to_double(tensor); });
  const bool has_truth = truth != nullptr && truth->defined() && is_double(*truth);
  if (has_truth && is_rounding(actual, expected, *truth)) return std::nullopt;

  const Tolerance usual = default_tolerance(at::kFloat);
  const auto scale = as_doubles(expected).abs().nan_to_num(0, 0, 0).max().item<double>();
  const Tolerance doubtful{.atol = kDoubtfulFactor * usual.rtol * scale};
  if (expected.element_size() < 4 || find_mismatch(actual, expected, doubtful)) {
    return mismatch->description;
  }
  doubt_ = "a difference in the last digits may be the rounding of another formula";
  return std::nullopt;
}

bool Arbiter::depends_on_inputs(size_t step, size_t index) {
  constexpr std::array kFactors = {0.75, -1.25};
  for (size_t i = 0; i < kFactors.size(); ++i) {
    const auto change = [&](const at::Tensor& tensor) { return rescaled(tensor, kFactors.at(i)); };
    const auto sample = [&] {
      Sample changed = plain_.sample();
      changed.args = map_tensors(changed.args, change);
      return changed;
    };
    const at::Tensor* other = testimony(perturbed_.at(i), step, index, sample, change);
    if (other != nullptr && find_mismatch(*other, plain_.results(step)[index])) return true;
  }
  return false;
}

const at::Tensor* Arbiter::testimony(Witness& witness, size_t step, size_t index,
                                     const std::function<Sample()>& sample,
                                     const PlainRun::Change& change) {
  if (!std::exchange(witness.called, true)) {
    const PlainRun run(plain_.kind(), plain_.subject(), sample(), plain_.seed(), change);
    for (size_t i = 0; !run.failure() && i < run.steps().size(); ++i) {
      witness.results.push_back(run.results(i));
    }
  }
  if (step >= witness.results.size() ||
      witness.results[step].size() != plain_.results(step).size()) {
    return nullptr;
  }
  return &witness.results[step][index];
}

}  // namespace cct
