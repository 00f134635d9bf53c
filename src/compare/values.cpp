#include "compare/values.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <cmath>

#include "base/text.h"
#include "compare/closeness.h"

namespace cct {
namespace {

bool is_exact(c10::ScalarType dtype) { return c10::isIntegralType(dtype, /*includeBool=*/true); }

// A complex number counts as its two parts.
at::Tensor real_vector(const at::Tensor& tensor) {
  const at::Tensor doubles = as_doubles(tensor);
  return (doubles.is_complex() ? at::view_as_real(doubles) : doubles).flatten();
}

std::pair<at::Tensor, at::Tensor> finite_pairs(const at::Tensor& actual,
                                               const at::Tensor& expected) {
  const at::Tensor a = real_vector(actual);
  const at::Tensor e = real_vector(expected);
  const at::Tensor finite = a.isfinite().logical_and(e.isfinite());
  return {a.masked_select(finite), e.masked_select(finite)};
}

double length(const at::Tensor& vector) { return vector.norm().item<double>(); }

bool same_non_finites(const at::Tensor& actual, const at::Tensor& expected) {
  const auto non_finites = [](const at::Tensor& tensor) {
    const at::Tensor values = real_vector(tensor);
    return values.masked_fill(values.isfinite(), 0);
  };
  return at::allclose(non_finites(actual), non_finites(expected), 0, 0, /*equal_nan=*/true);
}

// Nothing if the tensors correlate, and otherwise a clause that says why not.
std::optional<std::string> correlation_fault(const Comparison& comparison, double minimum,
                                             const at::Tensor& actual, const at::Tensor& expected) {
  if (!same_non_finites(actual, expected)) return "";
  const auto [a, e] = finite_pairs(actual, expected);
  const auto is_constant = [](const at::Tensor& v) { return v.eq(v[0]).all().item<bool>(); };
  if (e.numel() < 2 || is_constant(a) || is_constant(e)) return "; a constant has no correlation";
  const at::Tensor centered_a = a - a.mean();
  const at::Tensor centered_e = e - e.mean();
  const double correlation =
      centered_a.dot(centered_e).item<double>() / length(centered_a) / length(centered_e);
  if (!(correlation >= minimum)) {
    return absl::StrFormat("; the correlation is %.6g, below %g", correlation, minimum);
  }
  const double scale = length(centered_a) / length(centered_e);
  const auto offset = (a.mean() - e.mean()).item<double>();
  const double magnitude = length(e) / std::sqrt(static_cast<double>(e.numel()));
  if (std::abs(scale - 1) > comparison.max_scale_error ||
      std::abs(offset) > comparison.max_scale_error * magnitude) {
    return absl::StrFormat("; it correlates, but with a scale of %.4g and an offset of %.4g", scale,
                           offset);
  }
  return std::nullopt;
}

double dissimilarity(const at::Tensor& actual, const at::Tensor& expected) {
  const auto differing = as_doubles(actual).ne(as_doubles(expected)).sum().item<double>();
  return 2 * differing / (static_cast<double>(expected.numel()) + differing);
}

}  // namespace

c10::ScalarType coarser(c10::ScalarType actual, c10::ScalarType expected) {
  if (is_exact(actual) || is_exact(expected)) return expected;
  return default_tolerance(actual).rtol > default_tolerance(expected).rtol ? actual : expected;
}

std::optional<Tolerance> chosen_tolerance(const Comparison& comparison, std::string_view name,
                                          c10::ScalarType dtype) {
  for (const auto& [pattern, tolerance] : comparison.tolerance_by_name) {
    if (matches_glob(pattern, name)) return tolerance;
  }
  const auto by_dtype = comparison.tolerance_by_dtype.find(dtype);
  if (by_dtype != comparison.tolerance_by_dtype.end()) return by_dtype->second;
  return is_exact(dtype) ? std::nullopt : comparison.tolerance;
}

std::optional<std::string> describe_values(const Comparison& comparison, const at::Tensor& actual,
                                           const at::Tensor& expected, const at::Tensor& allowed) {
  const c10::ScalarType dtype = coarser(actual.scalar_type(), expected.scalar_type());
  at::Tensor a = actual;
  at::Tensor e = expected;
  if (a.scalar_type() != e.scalar_type() || a.layout() != e.layout()) {
    const c10::ScalarType common =
        a.is_complex() || e.is_complex() ? c10::kComplexDouble : c10::kDouble;
    a = as_doubles(a).to(common);
    e = as_doubles(e).to(common);
  }
  const std::optional<Mismatch> mismatch = find_mismatch(a, e, allowed);
  if (!mismatch) return std::nullopt;

  if (dtype == c10::kBool) {
    const double measured = dissimilarity(a, e);
    if (measured <= comparison.max_dissimilarity) return std::nullopt;
    return absl::StrFormat("%s; the dissimilarity is %.4g", mismatch->description, measured);
  }
  if (!comparison.min_correlation || is_exact(dtype)) return mismatch->description;
  const std::optional<std::string> fault =
      correlation_fault(comparison, *comparison.min_correlation, a, e);
  if (!fault) return std::nullopt;
  return absl::StrCat(mismatch->description, *fault);
}

}  // namespace cct
