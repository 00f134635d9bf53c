#include "compare/weighing.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/dtypes.h"
#include "compare/closeness.h"
#include "compare/policy.h"
#include "compare/values.h"

namespace cct {
namespace {

// A kernel that takes float64 and computes in float32 gives itself away by its results.
c10::ScalarType computed_in(const at::Tensor& actual, const at::Tensor& expected) {
  const c10::ScalarType dtype = coarser(actual.scalar_type(), expected.scalar_type());
  if (dtype != at::kDouble || actual.is_complex()) return dtype;
  const at::Tensor values = as_doubles(actual);
  return find_mismatch(values.to(at::kFloat).to(at::kDouble), values, Tolerance{}) ? dtype
                                                                                   : at::kFloat;
}

std::string describe_misfit(const at::Tensor& actual, const at::Tensor& expected,
                            const Envelope::Fit& fit) {
  const std::optional<std::string> said = describe_values({}, actual, expected, fit.allowed);
  if (!said || fit.pattern.empty()) return said.value_or(fit.pattern);
  return absl::StrCat(*said, ", and ", fit.pattern);
}

std::string describe_all(const at::Tensor& actual, const at::Tensor& expected) {
  return describe_values({}, actual, expected, at::zeros(expected.sizes(), at::kDouble))
      .value_or("differs");
}

double distance_between(const at::Tensor& a, const at::Tensor& b) {
  return magnitudes_of(as_doubles(a) - as_doubles(b)).norm().item<double>();
}

}  // namespace

Weight Weighing::weigh(const at::Tensor& actual, const at::Tensor& expected,
                       const Witnesses::Place& place) {
  const c10::ScalarType dtype = computed_in(actual, expected);
  if (const Format format(dtype); epsilon(dtype) > 0) {
    const double finest = policy::kWholeUnits * format.unit;
    // In half precision the last digits are too many to pass without a second look.
    if (finest < policy::kSecondLook && agree_in_last_digits(actual, expected, format))
      return {.resolution = finest};
    const Measured alone{place.tensor, format, Envelope(place.tensor, {}, format)};
    if (const Envelope::Fit fit = alone.envelope.fit(actual, expected); fit.holds) {
      return conclude(actual, expected, place, alone, fit);
    }
  }

  Envelope::Fit fit;
  if (witnesses_.is_repeatable(place)) {
    Measured& known = measured(place, dtype);
    const at::Tensor truth = sides_ == Sides::OtherKernels ? witnesses_.truth(place) : at::Tensor();
    fit = known.envelope.fit(actual, expected, truth);
    if (!fit.holds && !std::exchange(known.has_all_runs, true)) {
      witnesses_.add_other_runs(known.envelope, place, known.format);
      fit = known.envelope.fit(actual, expected, truth);
    }
    // Doubles cannot tell large integers apart, so those fit and yet have not moved.
    fit.holds = fit.holds && (epsilon(dtype) > 0 ||
                              !agree_in_last_digits(actual, expected, Format(at::kDouble)));
    if (fit.holds) return conclude(actual, expected, place, known, fit);
    const bool is_near = (sides_ != Sides::SameKernels && fit.rms <= policy::kSecondLook) ||
                         (fit.excess <= policy::kWorseSum && fit.rms <= policy::kCoarsestAlone);
    if (is_near && is_a_worse_sum(actual, place, known.format)) {
      return {.resolution = std::max(fit.rms, known.envelope.resolution())};
    }
  }

  std::string said = fit.allowed.defined() ? describe_misfit(actual, expected, fit) : "";
  if (said.empty()) said = describe_all(actual, expected);
  const at::Tensor noise = witnesses_.noise(place);
  if (!noise.defined()) return {Weight::Kind::Fault, said};
  const at::Tensor allowed =
      Envelope(place.tensor, {}, Format(dtype)).fit(actual, expected).allowed;
  if (const auto beyond = describe_values(
          {}, actual, expected, noise.maximum(fit.allowed.defined() ? fit.allowed : allowed))) {
    return {Weight::Kind::Fault, *beyond};
  }
  return {Weight::Kind::Doubt, said, "two runs of the reference disagree as much"};
}

bool Weighing::is_of_ties(const at::Tensor& actual, const at::Tensor& expected,
                          const Witnesses::Place& place, bool anywhere) {
  const Measured& known = measured(place, computed_in(actual, expected));
  Envelope envelope(place.tensor, witnesses_.widest(place), known.format);
  witnesses_.add_runs_off_ties(envelope, place, known.format);
  if (anywhere) envelope.pool();
  return envelope.fit(actual, expected).holds;
}

Weighing::Measured& Weighing::measured(const Witnesses::Place& place, c10::ScalarType dtype) {
  const std::pair key(place.tensor.unsafeGetTensorImpl(), dtype);
  if (const auto found = measured_.find(key); found != measured_.end()) return found->second;
  const Format format = witnesses_.format_of(place, dtype);
  Measured known{place.tensor, format, Envelope(place.tensor, witnesses_.widest(place), format)};
  witnesses_.add_first_runs(known.envelope, place, format);
  return measured_.emplace(key, std::move(known)).first->second;
}

// Rounding explains the difference. Whether that says enough depends on how large it is.
Weight Weighing::conclude(const at::Tensor& actual, const at::Tensor& expected,
                          const Witnesses::Place& place, const Measured& known,
                          const Envelope::Fit& fit) {
  const double resolution = known.envelope.resolution();
  std::optional<Weight> widened;
  if (fit.largest > policy::kSecondLook) widened = weigh_widened(place, known.format);
  if (widened && widened->kind == Weight::Kind::Fault) {
    // One repeat may have agreed by chance, and so may the wider runs.
    if (!witnesses_.noise(place).defined()) return *widened;
    return {Weight::Kind::Doubt, widened->description, "two runs of the reference disagree"};
  }
  if (fit.rms_above_residue <= (widened ? policy::kCoarsest : policy::kCoarsestAlone) ||
      known.envelope.is_zero())
    return {.resolution = resolution};
  return {Weight::Kind::Doubt, describe_all(actual, expected),
          absl::StrCat("rounding in ", dtype_name(known.format.dtype),
                       " moves the reference as far, which would hide a fault. Use a wider dtype, "
                       "or inputs that are further from its kinks and poles")};
}

// Nothing if the sides take no wider type, or if they still round narrowly in it.
std::optional<Weight> Weighing::weigh_widened(const Witnesses::Place& place, const Format& format) {
  if (format.dtype == at::kDouble) return std::nullopt;
  const auto [actual, expected] = witnesses_.both_widened(place, format, /*beside=*/false);
  if (!actual.defined()) return std::nullopt;
  // A formula need not be nearer than one rounding of the type that it is used in.
  Format finer(at::kFloat);
  finer.unit = std::max(finer.unit, format.unit / policy::kElementUnits);
  // Where the reference leaves its range, the narrow runs have already been judged.
  const at::Tensor in_range = at::where(expected.isfinite(), actual, expected);
  const Envelope::Fit fit = Envelope(expected, {}, finer).fit(in_range, expected);
  if (fit.holds) return Weight{};

  // Another formula differs alike beside the sample, and rounding or a kink does not.
  const auto [other_actual, other_expected] =
      witnesses_.both_widened(place, format, /*beside=*/true);
  if (!other_actual.defined()) return std::nullopt;
  const double change = distance_between(as_doubles(actual) - as_doubles(expected),
                                         as_doubles(other_actual) - as_doubles(other_expected));
  if (!(change < policy::kCoarsest * distance_between(actual, expected))) return std::nullopt;
  return Weight{Weight::Kind::Fault,
                absl::StrCat(describe_misfit(actual, expected, fit), ". This is in ",
                             dtype_name(actual.scalar_type()), ", since rounding in ",
                             dtype_name(format.dtype), " could hide it")};
}

// The reference cannot show how much worse the candidate adds up. But in double precision such an
// error is about as many units again. A fault is far more of them there, or far fewer.
bool Weighing::is_a_worse_sum(const at::Tensor& actual, const Witnesses::Place& place,
                              const Format& format) {
  const at::Tensor is_finite = as_doubles(actual).isfinite() == as_doubles(place.tensor).isfinite();
  if (format.dtype != at::kFloat || !is_finite.all().item<bool>()) return false;
  const double here = distance_between(actual, place.tensor) / epsilon(at::kFloat);
  // Where one rounding makes most of the error, it is small by chance in one run of 16.
  return std::ranges::any_of(std::array{false, true}, [&](bool beside) {
    const auto [wide_actual, wide_expected] = witnesses_.both_widened(place, format, beside);
    if (!wide_actual.defined()) return false;
    const double there = distance_between(wide_actual, wide_expected) / epsilon(at::kDouble);
    return here <= policy::kUnitsFactor * there && there <= policy::kUnitsFactor * here;
  });
}

}  // namespace cct
