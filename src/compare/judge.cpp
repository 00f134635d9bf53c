#include "compare/judge.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/dtypes.h"
#include "base/text.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/values.h"

namespace cct {
namespace {

constexpr const char* kValues = "value_mismatch";
constexpr const char* kDtype = "dtype_mismatch";
constexpr const char* kShape = "shape_mismatch";
constexpr const char* kMissing = "missing_tensor";
constexpr const char* kExtra = "extra_tensor";
constexpr const char* kAliased = "aliased_gradient";

// In single precision, a difference within this share of an element's size cannot be told from
// rounding: the reference's formula may just be the more accurate of two.
constexpr double kDoubtfulShare = 3.3e-5;

at::Tensor doubtful_allowance(const at::Tensor& scales, c10::ScalarType dtype,
                              c10::ScalarType input_dtype) {
  const bool is_single = epsilon(coarser(dtype, input_dtype)) >= epsilon(c10::kFloat);
  return scales * (is_single ? kDoubtfulShare : default_tolerance(dtype).atol);
}

Tolerance usual_tolerance(c10::ScalarType dtype, Sides sides) {
  Tolerance tolerance = default_tolerance(dtype);
  if (sides == Sides::OtherKernels && c10::toRealValueType(dtype) == c10::kFloat) {
    tolerance.rtol = 1e-4;
  }
  return tolerance;
}

// "weight" for "grad(weight)" and "grad(grad(weight))", and nothing for a name that is no gradient.
std::optional<std::string_view> differentiated(std::string_view name) {
  if (!name.starts_with("grad(") || !name.ends_with(')')) return std::nullopt;
  const std::string_view inner = name.substr(5, name.size() - 6);
  return differentiated(inner).value_or(inner);
}

bool is_zero(const at::Tensor& tensor) { return !as_doubles(tensor).ne(0).any().item<bool>(); }

bool share_memory(const at::Tensor& a, const at::Tensor& b) {
  return a.numel() > 0 && a.has_storage() && b.has_storage() && a.is_alias_of(b);
}

std::vector<int64_t> shape_of(const at::Tensor& tensor, bool squeeze) {
  std::vector<int64_t> sizes = tensor.sizes().vec();
  if (squeeze) std::erase(sizes, 1);
  return sizes;
}

Difference shape_difference(const at::Tensor& actual, const at::Tensor& expected) {
  return {kShape, absl::StrCat("has sizes [", absl::StrJoin(actual.sizes(), ", "), "], expected [",
                               absl::StrJoin(expected.sizes(), ", "), "]")};
}

std::optional<Difference> absence(std::string_view name, const at::Tensor& actual,
                                  const at::Tensor& expected) {
  if (!actual.defined() && !expected.defined()) return std::nullopt;
  if (differentiated(name) && is_zero(actual.defined() ? actual : expected)) return std::nullopt;
  if (actual.defined()) return Difference{kExtra, "is extra: the reference has none"};
  return Difference{kMissing, "is missing: only the reference has it"};
}

}  // namespace

std::string gradient_name(std::string_view of) { return absl::StrCat("grad(", of, ")"); }

Judge::Judge(Comparison comparison, Reruns reruns, Sides sides)
    : comparison_(std::move(comparison)), witnesses_(std::move(reruns)), sides_(sides) {}

bool Judge::is_waived(std::string_view name) const {
  const std::optional<std::string_view> of = differentiated(name);
  return of && std::ranges::any_of(comparison_.waived, [&](const std::string& pattern) {
           return matches_glob(pattern, *of) || matches_glob(pattern, name);
         });
}

std::optional<Difference> Judge::difference(const std::string& name, const at::Tensor& actual,
                                            const at::Tensor& expected, size_t step) {
  if (is_waived(name)) return std::nullopt;
  if (!actual.defined() || !expected.defined()) {
    return comparison_.count ? absence(name, actual, expected) : std::nullopt;
  }
  if (differentiated(name) && share_memory(actual, expected)) {
    return Difference{kAliased, "shares its memory with the reference's, so it proves nothing"};
  }
  if (!comparison_.comparer && identical(actual, expected)) return std::nullopt;
  if (actual.is_nested() || expected.is_nested() || actual.is_meta() || expected.is_meta() ||
      (sides_ == Sides::SameKernels && actual.layout() != expected.layout())) {
    const std::optional<Mismatch> mismatch = find_mismatch(actual, expected);
    return mismatch ? std::optional(Difference{kValues, mismatch->description}) : std::nullopt;
  }
  if (comparison_.shape &&
      shape_of(actual, comparison_.squeeze) != shape_of(expected, comparison_.squeeze)) {
    return shape_difference(actual, expected);
  }
  if (comparison_.dtype && actual.scalar_type() != expected.scalar_type()) {
    return Difference{kDtype, absl::StrCat("is ", dtype_name(actual.scalar_type()), ", expected ",
                                           dtype_name(expected.scalar_type()))};
  }
  if (!comparison_.values) return std::nullopt;
  // Values cannot be paired without as many on each side, whatever the shape switch says.
  if (actual.numel() != expected.numel()) return shape_difference(actual, expected);
  const bool same_sizes = actual.sizes() == expected.sizes();
  return value_difference(same_sizes ? actual : actual.reshape(expected.sizes()),
                          {step, name, expected});
}

std::optional<Difference> Judge::value_difference(const at::Tensor& actual,
                                                  const Witnesses::Place& expected) {
  if (comparison_.comparer) {
    std::optional<std::string> said =
        comparison_.comparer(std::string(expected.name), actual, expected.tensor);
    if (!said) return std::nullopt;
    return Difference{kValues, std::move(*said)};
  }
  const c10::ScalarType dtype = coarser(actual.scalar_type(), expected.tensor.scalar_type());
  const std::optional<Tolerance> chosen = chosen_tolerance(comparison_, expected.name, dtype);
  const Tolerance tolerance = chosen.value_or(usual_tolerance(dtype, sides_));
  const bool is_inexact = epsilon(dtype) > 0;
  const bool by_default = is_inexact && !chosen && !comparison_.min_correlation;
  const at::Tensor magnitudes = magnitudes_of(expected.tensor);
  const auto beyond = [&](const at::Tensor& allowed) {
    return describe_values(comparison_, actual, expected.tensor, allowed);
  };

  at::Tensor allowed = tolerance.rtol * magnitudes + (chosen ? tolerance.atol : 0);
  if (!beyond(allowed)) return std::nullopt;
  if (!chosen) allowed = usual_allowance(expected.tensor, dtype, tolerance);
  const std::optional<std::string> said = beyond(allowed);
  if (std::optional<Difference> scaled =
          by_default ? factor_difference(actual, expected) : std::nullopt) {
    return said ? Difference{kValues, absl::StrCat(*said, ", and ", scaled->description)} : scaled;
  }
  if (!said) return std::nullopt;

  // Each excuse widens what some elements are allowed, by no more than it can explain.
  const auto is_excused_by = [&](const at::Tensor& more) {
    if (!more.defined()) return false;
    allowed = at::maximum(allowed, more);
    return !beyond(allowed);
  };
  const auto doubted = [&](const char* why) { return Difference{kValues, *said, why}; };
  const at::Tensor scales = element_scales(magnitudes);
  if (is_inexact) {
    const at::Tensor rounding =
        kRoundingFactor * (witnesses_.rounding_error(expected) + epsilon(dtype) * scales);
    // Where values are all that is compared, a large error leaves little to say of them.
    const double harmless = sides_ == Sides::SameKernels ? INFINITY : chosen ? 0 : tolerance.atol;
    if (is_excused_by(rounding.clamp_max(harmless))) return std::nullopt;
    if (is_excused_by(rounding)) return doubted("rounding takes the reference as far");
  } else if (identical(actual, witnesses_.truth(expected))) {
    return doubted("rounding decides it: the reference agrees in double precision");
  }
  if (is_excused_by(witnesses_.noise(expected)))
    return doubted("two runs of the reference disagree as much");
  if (by_default && is_excused_by(doubtful_allowance(scales, dtype, witnesses_.input_dtype()))) {
    return doubted("a difference in the last digits may be the rounding of another formula");
  }
  return Difference{kValues, beyond(allowed).value_or(*said)};
}

std::optional<Difference> Judge::factor_difference(const at::Tensor& actual,
                                                   const Witnesses::Place& expected) {
  const at::Tensor magnitudes = magnitudes_of(expected.tensor);
  if (!scale_factor(actual, expected.tensor, magnitudes > 0)) return std::nullopt;
  // Only of the values that are more than what rounding leaves of a zero.
  const std::optional<double> factor = scale_factor(
      actual, expected.tensor, magnitudes > kRoundingFactor * witnesses_.rounding_error(expected));
  if (!factor) return std::nullopt;
  // A subject that draws one number for the whole tensor scales it too.
  if (witnesses_.draws_a_factor(expected)) return std::nullopt;
  return Difference{kValues, absl::StrFormat("is %.4g times the reference's", *factor)};
}

void Judge::record(const at::Tensor& actual, const Witnesses::Place& expected,
                   std::string_view phase) {
  const std::string name(expected.name);
  const auto is_same = [&](const Finding& other) {
    return other.at == name && other.phase == phase;
  };
  if (std::ranges::any_of(findings_, is_same)) return;
  const std::optional<Difference> found = difference(name, actual, expected.tensor, expected.step);
  if (!found) return;
  if (found->doubt.empty()) {
    findings_.push_back({.rule = found->rule,
                         .message = absl::StrCat(name, " ", found->description, "."),
                         .at = name,
                         .phase = std::string(phase)});
  } else if (first_doubt_.empty()) {
    first_doubt_ = absl::StrCat(name, " ", found->description, ", but ", found->doubt);
  }
}

void Judge::compare(const NamedTensors& actual, const NamedTensors& expected,
                    std::string_view phase, size_t step) {
  for (const auto& [name, tensor] : expected) {
    record(find_tensor(actual, name), {step, name, tensor}, phase);
  }
  for (const auto& [name, tensor] : actual) {
    if (!find_tensor(expected, name).defined()) record(tensor, {step, name}, phase);
  }
}

Result Judge::result() const {
  if (!findings_.empty()) return {.verdict = Verdict::Violation, .findings = findings_};
  if (!first_doubt_.empty()) return {.verdict = Verdict::Inconclusive, .reason = first_doubt_};
  return {};
}

std::vector<Check::Rule> comparison_rules() {
  return {{kValues, "Outputs or gradients whose values differ from the reference's"},
          {kDtype, "A tensor whose dtype is not the reference's"},
          {kShape, "A tensor whose sizes are not the reference's"},
          {kMissing, "An output or gradient that only the reference has"},
          {kExtra, "An output or gradient that only the candidate has"},
          {kAliased, "A gradient that shares its memory with the reference's"}};
}

}  // namespace cct
