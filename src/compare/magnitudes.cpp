#include "compare/magnitudes.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "compare/closeness.h"

namespace cct {
namespace {

constexpr double kWidestStep = 1000;

std::span<double> span_of(const at::Tensor& doubles) {
  return {doubles.mutable_data_ptr<double>(), static_cast<size_t>(doubles.numel())};
}

// Where the scale of a zero starts from.
double unit_of(std::span<const double> magnitudes) {
  const double largest = magnitudes.empty() ? 0 : std::ranges::max(magnitudes);
  return largest > 0 ? std::min(largest, 1.0) : 1;
}

}  // namespace

double epsilon(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kDouble:
      return 0x1p-52;
    case at::kFloat:
      return 0x1p-23;
    case at::kHalf:
      return 0x1p-10;
    case at::kBFloat16:
      return 0x1p-7;
    default:
      return 0;
  }
}

at::Tensor magnitudes_of(const at::Tensor& tensor) {
  at::Tensor magnitudes = as_doubles(tensor).abs().contiguous();
  std::ranges::replace_if(span_of(magnitudes), [](double x) { return !std::isfinite(x); }, 0);
  return magnitudes;
}

at::Tensor element_scales(const at::Tensor& magnitudes) {
  at::Tensor scales = magnitudes.clone(at::MemoryFormat::Contiguous);
  const std::span<double> elements = span_of(scales);
  std::ranges::replace(elements, 0, unit_of(elements));
  std::vector<double> sorted(elements.begin(), elements.end());
  std::ranges::sort(sorted);
  std::vector<double> tops;
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (i + 1 == sorted.size() || sorted[i + 1] > kWidestStep * sorted[i])
      tops.push_back(sorted[i]);
  }
  for (double& element : elements) element = *std::ranges::lower_bound(tops, element);
  return scales;
}

at::Tensor usual_allowance(const at::Tensor& expected, c10::ScalarType dtype, Tolerance tolerance) {
  const at::Tensor magnitudes = magnitudes_of(expected);
  const std::span<const double> own = span_of(magnitudes);
  // What is left where ordinary numbers cancel, as another formula's may.
  const double residue = std::max(4 * epsilon(dtype), 1e-12) * unit_of(own);
  const bool is_all_zero = std::ranges::all_of(own, [](double x) { return x == 0; });
  at::Tensor allowed = element_scales(magnitudes);
  for (size_t i = 0; double& scale : span_of(allowed)) {
    const double scaled = is_all_zero ? 2 * residue : std::max(tolerance.atol * scale, residue);
    scale = std::min(tolerance.atol, scaled) + tolerance.rtol * own[i++];
  }
  return allowed;
}

}  // namespace cct
