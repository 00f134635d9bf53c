#include "checks/gradcheck/precision.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/dtypes.h"
#include "checks/experiment/forensics.h"
#include "checks/gradcheck/dtype_habits.h"
#include "compare/closeness.h"
#include "compare/judge.h"
#include "compare/policy.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct {
namespace {

// What does not fit in the narrow type is an infinity there, or a mask of its largest number.
at::Tensor within_range_of(const at::Tensor& own, const at::Tensor& truth) {
  const at::Tensor exact = as_doubles(truth);
  const at::Tensor values = as_doubles(own);
  const at::Tensor overflows = exact.isfinite() & ~exact.to(own.scalar_type()).isfinite();
  const at::Tensor is_extreme = ~(values * 2).to(own.scalar_type()).isfinite();
  return at::where(overflows & is_extreme, values, exact);
}

void point_at_worst(Evidence& evidence, const at::Tensor& own, const at::Tensor& truth) {
  const at::Tensor exact = as_doubles(truth);
  const at::Tensor values = as_doubles(own);
  const at::Tensor magnitudes = magnitudes_of(exact);
  const at::Tensor typical = typical_magnitudes(magnitudes);
  const at::Tensor scales =
      typical.defined() ? magnitudes.maximum(typical) : at::ones_like(magnitudes);
  const at::Tensor errors =
      (values - exact).abs().nan_to_num(INFINITY, INFINITY).masked_fill(~exact.isfinite(), 0);
  evidence.element = (errors / scales).argmax().item<int64_t>();
  // Most of the way to the fault, since the element was chosen for its rounding too.
  evidence.limit =
      (1 - policy::kCoarsest) * errors.minimum(scales).flatten()[evidence.element].item<double>();
}

Finding finding_for(Baseline& own, size_t step, size_t index, c10::ScalarType wider,
                    const std::string& description) {
  const std::string name = own.experiment().names(step)[index];
  const at::Tensor& tensor = own.results(step)[index];
  const std::string dtype = dtype_name(
      tensor.defined() && is_inexact(tensor) ? tensor.scalar_type() : main_dtype(own.sample()));
  Finding finding{
      .rule = step == 0 ? kPrecisionMismatch : std::string(kGradientMismatch),
      .message = absl::StrCat("In ", dtype, ", ", name, " ", description,
                              ". The reference is the same call in ", dtype_name(wider),
                              step == 0 ? "." : ", which agrees with finite differences."),
      .at = step == 0 ? name : name.substr(name.find("gradient of ") + std::strlen("gradient of ")),
      .phase = own.steps()[step].phase,
      .fix = advice("precision_mismatch", dtype)};
  if (step == 0) {
    return located(std::move(finding),
                   where_made([&] { return own.run_up_to(0, own.given()).at(index); }));
  }
  Derivative function(own, step);
  if (function.output_size() > 0) locate(finding, function, 0);
  return finding;
}

// `x.double()` is a copy of a float, and x itself for a double.
bool writes_only_when_wide(Baseline& own, const NamedTensors& wide_results, c10::ScalarType wider) {
  const std::vector<Slot>& slots = own.execution().slots();
  for (size_t i = 0; i < slots.size() && wide_results.size() == own.results(0).size(); ++i) {
    const size_t place = wide_results.size() - slots.size() + i;
    if (is_dense(slots[i].tensor) && !has_changed(own.results(0)[place], slots[i].tensor) &&
        has_changed(wide_results[place].tensor, widening(wider)(slots[i].tensor))) {
      return true;
    }
  }
  return false;
}

// A gradient that only one of the two has is zero in the other.
void fill_in_zeros(at::Tensor& found, at::Tensor& truth) {
  if (!found.defined() && truth.defined())
    found = at::zeros(truth.sizes(), truth.is_complex() ? at::kComplexFloat : at::kFloat);
  if (!truth.defined() && found.defined()) truth = at::zeros_like(found);
}

bool has_plain_values(const at::Tensor& tensor) {
  return tensor.defined() && !tensor.is_nested() && !tensor.is_meta() && !tensor.is_quantized() &&
         tensor.numel() > 0 && (!is_inexact(tensor) || has_arithmetic(tensor.scalar_type()));
}

class WiderComparison {
 public:
  WiderComparison(Baseline& own, size_t last, c10::ScalarType wider,
                  std::optional<Evidence>& evidence)
      : own_(own),
        last_(last),
        wider_(wider),
        evidence_(evidence),
        habits_(own),
        judge_({}, habits_.reruns(), Sides::TwoDtypes) {}

  Result run() {
    Steps truths;
    const std::optional<Throw> thrown =
        throw_in([&] { truths = habits_.reruns().reference({wider_}); });
    if (thrown || truths.size() <= last_ || writes_only_when_wide(own_, truths[0], wider_))
      return {.verdict = Verdict::Inconclusive};
    for (size_t step = 0; step <= last_ && findings_.empty() && are_comparable_; ++step) {
      for (const size_t i : places_in_script(own_, step))
        compare(step, i, find_tensor(truths[step], std::to_string(i)));
    }
    if (!findings_.empty())
      return {.verdict = Verdict::Violation, .permutations = 1, .findings = std::move(findings_)};
    if (!are_comparable_) return {.verdict = Verdict::Inconclusive};
    return doubt_.value_or(Result{.permutations = 1, .resolution = judge_.result().resolution});
  }

 private:
  void compare(size_t step, size_t i, at::Tensor truth) {
    at::Tensor found = own_.results(step)[i];
    if (step > 0) fill_in_zeros(found, truth);
    if (!has_plain_values(found)) return;
    if (!truth.defined() || truth.sizes() != found.sizes() ||
        truth.is_complex() != found.is_complex()) {
      are_comparable_ = false;
      return;
    }
    // Integers of another width are the bits of a float.
    if (!is_inexact(found) && found.dtype() != truth.dtype()) return;

    const at::Tensor reachable = is_inexact(found) ? within_range_of(found, truth) : truth;
    const std::string name = std::to_string(i);
    std::optional<Difference> difference = judge_.error_of({step, name, found}, reachable);
    // What follows an overflow means nothing.
    const bool overflows =
        step < last_ && !as_doubles(reachable).isfinite().equal(as_doubles(truth).isfinite());
    // LibTorch defines some operators by the dtype's own digits, such as nextafter.
    const bool may_differ =
        step == 0 && (habits_.may_give_other_values() || !is_users(own_.subject().name()));
    if (difference ? may_differ : overflows) are_comparable_ = false;
    if (!difference || may_differ) return;

    if (step > 1 &&
        !find_mismatch(as_doubles(found), as_doubles(reachable), {.atol = policy::kResidueOfOne}))
      difference->doubt = "rounding a term of size 1 would leave as much";
    if (!difference->doubt.empty()) return add_doubt(step, i, *difference);
    findings_.push_back(finding_for(own_, step, i, wider_, difference->description));
    if (evidence_) return;
    const std::vector<size_t> places = places_in_script(own_, step);
    evidence_ = evidence_up_to(own_, step);
    evidence_->wider = wider_;
    evidence_->result = std::ranges::find(places, i) - places.begin();
    point_at_worst(*evidence_, found, reachable);
  }

  void add_doubt(size_t step, size_t i, const Difference& difference) {
    if (doubt_) return;
    doubt_ = verdict_because(
        Verdict::Inconclusive,
        absl::StrCat("against ", dtype_name(wider_), ", ", own_.experiment().names(step)[i], " ",
                     difference.description, ", but ", difference.doubt));
    // Indices that differ are another choice at a tie, and what follows from that is no rounding.
    const bool are_indices = step == 0 && !is_inexact(own_.results(0)[i]);
    doubt_->resolution = are_indices ? 0 : policy::kCoarsest;
  }

  Baseline& own_;
  size_t last_;
  c10::ScalarType wider_;
  std::optional<Evidence>& evidence_;
  DtypeHabits habits_;
  Judge judge_;
  std::vector<Finding> findings_;
  std::optional<Result> doubt_;
  bool are_comparable_ = true;
};

}  // namespace

Result compare_with_wider(Baseline& own, size_t last, c10::ScalarType wider,
                          std::optional<Evidence>& evidence) {
  return WiderComparison(own, last, wider, evidence).run();
}

}  // namespace cct
