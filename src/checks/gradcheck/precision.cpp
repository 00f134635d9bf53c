#include "checks/gradcheck/precision.h"

#include <ATen/ATen.h>

#include "absl/strings/str_cat.h"
#include "base/dtypes.h"
#include "checks/experiment/forensics.h"
#include "checks/gradcheck/dtype_habits.h"
#include "compare/closeness.h"
#include "compare/judge.h"
#include "compare/policy.h"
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
      .fix = absl::StrCat("look at the path that only ", dtype,
                          " takes, and at what overflows or "
                          "accumulates in a narrow type. Rounding does not explain this much.")};
  if (step == 0) {
    return located(std::move(finding),
                   where_made([&] { return own.run_up_to(0, own.given()).at(index); }));
  }
  Derivative function(own, step);
  if (function.output_size() > 0) locate(finding, function, 0);
  return finding;
}

}  // namespace

Result compare_with_wider(Baseline& own, size_t last, c10::ScalarType wider,
                          std::optional<Evidence>& evidence) {
  const DtypeHabits habits(own);
  const Reruns reruns = habits.reruns();
  Steps truths;
  const std::optional<Throw> thrown = throw_in([&] { truths = reruns.reference({wider}); });
  if (thrown || truths.size() <= last) {
    return verdict_because(Verdict::Inconclusive, "it does not run in a wider type");
  }

  // `x.double()` is a copy of a float, and x itself for a double.
  const std::vector<Slot>& slots = own.execution().slots();
  for (size_t i = 0; i < slots.size() && truths[0].size() == own.results(0).size(); ++i) {
    const size_t place = truths[0].size() - slots.size() + i;
    if (is_dense(slots[i].tensor) && !has_changed(own.results(0)[place], slots[i].tensor) &&
        has_changed(truths[0][place].tensor, widening(wider)(slots[i].tensor))) {
      return verdict_because(Verdict::Inconclusive, "it writes an argument in a wider type alone");
    }
  }

  Judge judge({}, reruns, Sides::TwoDtypes);
  Result result{.permutations = 1};
  std::optional<Result> doubt;
  for (size_t step = 0; step <= last && result.findings.empty(); ++step) {
    const std::vector<size_t> places = places_in_script(own, step);
    for (const size_t i : places) {
      const std::string name = std::to_string(i);
      at::Tensor found = own.results(step)[i];
      at::Tensor truth = find_tensor(truths[step], name);
      if (step > 0 && !found.defined() && truth.defined())
        found = at::zeros(truth.sizes(), truth.is_complex() ? at::kComplexFloat : at::kFloat);
      if (step > 0 && !truth.defined() && found.defined()) truth = at::zeros_like(found);
      if (!found.defined() || found.is_nested() || found.is_meta() ||
          (is_inexact(found) && epsilon(found.scalar_type()) == 0) || found.is_quantized() ||
          found.numel() == 0)
        continue;
      if (!truth.defined() || truth.sizes() != found.sizes() ||
          truth.is_complex() != found.is_complex()) {
        return verdict_because(Verdict::Inconclusive, "it has other sizes in a wider type");
      }

      // Integers of another width are the bits of a float.
      if (!is_inexact(found) && found.dtype() != truth.dtype()) continue;

      const at::Tensor reachable = is_inexact(found) ? within_range_of(found, truth) : truth;
      std::optional<Difference> difference = judge.error_of({step, name, found}, reachable);
      if (difference && step > 1 &&
          !find_mismatch(as_doubles(found), reachable, {.atol = policy::kResidueOfOne}))
        difference->doubt = "a rounding of 1 leaves as much";
      // LibTorch defines some operators by the dtype's own digits, such as nextafter.
      const bool may_differ =
          step == 0 && (habits.draws_random_numbers() || !is_users(own.subject().name()));
      if (difference && may_differ) {
        result.verdict = Verdict::Inconclusive;
      } else if (difference && !difference->doubt.empty()) {
        if (doubt) continue;
        doubt = verdict_because(
            Verdict::Inconclusive,
            absl::StrCat("against ", dtype_name(wider), ", ", own.experiment().names(step)[i], " ",
                         difference->description, ", but ", difference->doubt));
        // Indices that differ are another choice at a tie, and what follows from that is no
        // rounding.
        doubt->resolution = is_inexact(found) ? policy::kCoarsest : 0;
      } else if (difference) {
        result.findings.push_back(finding_for(own, step, i, wider, difference->description));
        if (evidence) continue;
        evidence = evidence_up_to(own, step);
        evidence->wider = wider;
        evidence->result = std::ranges::find(places, i) - places.begin();
        point_at_worst(*evidence, found, reachable);
      } else if (step < last && !reachable.isfinite().equal(as_doubles(truth).isfinite())) {
        result.verdict = Verdict::Inconclusive;  // What follows an overflow means nothing.
      }
    }
    if (result.verdict == Verdict::Inconclusive) break;
  }
  if (!result.findings.empty()) result.verdict = Verdict::Violation;
  if (result.verdict == Verdict::Pass && doubt) return *doubt;
  if (result.verdict == Verdict::Pass) result.resolution = judge.result().resolution;
  return result;
}

}  // namespace cct
