#include "compare/magnitudes.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <bitset>
#include <span>

#include "compare/closeness.h"
#include "compare/policy.h"

namespace cct {
namespace {

// The magnitudes from here up are a mask.
double least_mask(std::span<const double> magnitudes) {
  std::bitset<std::numeric_limits<double>::max_exponent> powers;
  for (const double each : magnitudes) {
    if (each > 0) powers.set(std::max(std::ilogb(each), 0));
  }
  std::optional<int> below;
  for (int power = 0; powers.any(); ++power, powers >>= 1) {
    if (!powers[0]) continue;
    if (below && std::ldexp(1, power - *below) >= policy::kMaskGap) return std::ldexp(1, power);
    below = power;
  }
  return INFINITY;
}

std::optional<double> upper_quantile(std::vector<double> magnitudes, double mask, int64_t fewest) {
  std::erase_if(magnitudes, [&](double each) { return each == 0 || each >= mask; });
  if (std::ssize(magnitudes) < fewest) return std::nullopt;
  const auto last = static_cast<double>(magnitudes.size() - 1);
  const auto place = magnitudes.begin() + static_cast<int64_t>(policy::kTypicalQuantile * last);
  std::ranges::nth_element(magnitudes, place);
  return *place;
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
    case at::kFloat8_e4m3fn:
    case at::kFloat8_e4m3fnuz:
      return 0x1p-3;
    case at::kFloat8_e5m2:
    case at::kFloat8_e5m2fnuz:
      return 0x1p-2;
    default:
      return 0;
  }
}

// Double precision is held to a bare single: kernels have constants and steps in float32.
Format::Format(c10::ScalarType its_dtype, int64_t longest_sum)
    : dtype(c10::toRealValueType(its_dtype)) {
  const double roundings =
      std::max(dtype == at::kDouble ? 1 : policy::kSingleSlack,
               policy::kUnitsPerRootOfTerms * std::sqrt(static_cast<double>(longest_sum)));
  unit = std::max(epsilon(dtype), roundings * epsilon(at::kFloat)) / 2;
  least_normal = dtype == at::kHalf ? 0x1p-14 : dtype == at::kDouble ? 0x1p-500 : 0x1p-126;
  // Nothing computes in float8, so a result is rounded to it once. An element may be one step off.
  if (epsilon(dtype) > 0 && !has_arithmetic(dtype)) {
    unit = epsilon(dtype) / policy::kElementUnits;
    least_normal = (epsilon(dtype) == 0x1p-3 ? 0x1p-6 : 0x1p-14) / policy::kTypicalShare;
  }
}

at::Tensor magnitudes_of(const at::Tensor& tensor) {
  return as_doubles(tensor).abs().nan_to_num_(0, 0, 0);
}

at::Tensor Slicing::of(const at::Tensor& tensor) const {
  return tensor.view({-1, count, stride}).transpose(0, 1).reshape({count, -1});
}

std::string Slicing::describe(int64_t slice, at::IntArrayRef sizes) const {
  if (count == 1) return "";
  if (!dim) return " in " + index_text(slice, sizes.slice(0, sizes.size() - 1));
  std::vector<std::string> index(*dim, ":");
  index.push_back(std::to_string(slice));
  return absl::StrCat(" in [", absl::StrJoin(index, ", "), "]");
}

std::vector<Slicing> slicings_of(at::IntArrayRef sizes) {
  const int64_t total = c10::multiply_integers(sizes);
  std::vector<Slicing> slicings = {{}};
  int64_t stride = total;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    stride /= sizes[dim];
    if (sizes[dim] > 1 && sizes[dim] < total) slicings.push_back({sizes[dim], stride, dim});
  }
  if (slicings.size() > 3 && sizes.back() > 1)
    slicings.push_back({total / sizes.back(), sizes.back()});
  return slicings;
}

std::optional<double> typical_magnitude(std::vector<double> magnitudes) {
  const double mask = least_mask(magnitudes);
  return upper_quantile(std::move(magnitudes), mask, 1);
}

at::Tensor typical_magnitudes(const at::Tensor& magnitudes) {
  if (!magnitudes.any().item<bool>()) return {};
  const double mask =
      least_mask(std::span(magnitudes.const_data_ptr<double>(), magnitudes.numel()));
  at::Tensor typical = at::full_like(magnitudes, INFINITY);
  for (const Slicing& slicing : slicings_of(magnitudes.sizes())) {
    const at::Tensor slices = slicing.of(magnitudes).contiguous();
    const int64_t length = slices.size(1);
    std::vector<double> each(slicing.count);
    for (int64_t i = 0; i < slicing.count; ++i) {
      const double* first = slices.const_data_ptr<double>() + i * length;
      each[i] = upper_quantile({first, first + length}, mask,
                               slicing.count == 1 ? 1 : policy::kFewestValues)
                    .value_or(INFINITY);
    }
    typical.view({-1, slicing.count, slicing.stride})
        .clamp_max_(at::tensor(each, at::kDouble).view({-1, 1}));
  }
  return typical;
}

}  // namespace cct
