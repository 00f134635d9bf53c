#include "sample/dice.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "compare/closeness.h"

namespace cct {
namespace {

constexpr int64_t kMaxLeafElements = 72;
constexpr int64_t kMaxRank = 5;

// The parts of a contiguous float64 or complex128 tensor.
std::span<double> real_numbers_of(const at::Tensor& doubles) {
  const auto count = static_cast<size_t>(doubles.numel() * (doubles.is_complex() ? 2 : 1));
  return {static_cast<double*>(doubles.mutable_data_ptr()), count};
}

bool is_in_domain(Domain domain, double value) {
  return domain.low <= value && value <= domain.high && std::abs(value) >= domain.min_magnitude;
}

}  // namespace

Ints Dice::shape() {
  static const Ints kRanks = {0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, kMaxRank};
  static const Ints kSizes = {1, 2, 2, 3, 3, 3, 4, 4, 5};
  Ints sizes(pick(kRanks));
  int64_t elements = 1;
  for (int64_t& size : sizes) {
    size = std::min(pick(kSizes), kMaxLeafElements / elements);
    elements *= size;
  }
  if (!sizes.empty() && chance(0.05)) sizes[below(std::ssize(sizes))] = 0;
  return sizes;
}

Ints Dice::shape_to_go_with(at::IntArrayRef sizes, bool may_grow) {
  if (chance(0.5)) return sizes.vec();
  Ints partner = sizes.slice(below(std::ssize(sizes) + 1)).vec();
  for (int64_t& size : partner) {
    if (chance(0.3)) size = may_grow && size == 1 ? 2 : 1;
  }
  if (may_grow && partner.size() == sizes.size() && partner.size() < kMaxRank && chance(0.5)) {
    partner.insert(partner.begin(), 2);
  }
  return partner;
}

at::Tensor Dice::values(at::IntArrayRef sizes, c10::ScalarType dtype, Domain domain) {
  if (domain.low == Domain{}.low && domain.high == Domain{}.high)
    domain = {-3, 3, domain.min_magnitude};
  const bool integral = c10::isIntegralType(dtype, /*includeBool=*/true);
  if (integral || (!is_exact_ && chance(0.7))) return tensor(sizes, dtype, domain);

  const at::Tensor awkward =
      tensor(sizes, c10::isComplexType(dtype) ? c10::kComplexDouble : c10::kDouble, domain);
  const double step = chance(0.85) ? 0.5 : 1;
  for (double& part : real_numbers_of(awkward)) {
    const double moved = chance(0.1) ? 0 : std::round(part / step) * step;
    if (is_in_domain(domain, moved)) part = moved;
  }
  return awkward.to(dtype);
}

at::Tensor Dice::laid_out(const at::Tensor& tensor) {
  if (tensor.is_complex() && chance(0.2)) return tensor.conj_physical().conj();
  if (tensor.dim() >= 2 && chance(0.15))
    return tensor.transpose(0, -1).contiguous().transpose(0, -1);
  return chance(0.15) ? noncontiguous(tensor) : tensor;
}

std::optional<Extent> extent_of(const at::Tensor& tensor) {
  if (tensor.numel() == 0) return Extent{};
  const at::Tensor doubles = as_doubles(tensor);
  const std::span<double> parts = real_numbers_of(doubles);
  if (!std::ranges::all_of(parts, [](double part) { return std::isfinite(part); })) {
    return std::nullopt;
  }
  const auto [low, high] = std::ranges::minmax(parts);
  return Extent{low, high};
}

bool is_on_grid(const at::Tensor& tensor, double step) {
  const at::Tensor doubles = as_doubles(tensor);
  return std::ranges::all_of(real_numbers_of(doubles),
                             [&](double part) { return std::fmod(part, step) == 0; });
}

at::Tensor snapped(const at::Tensor& tensor, double step) {
  const at::Tensor doubles = as_doubles(tensor).clone();
  for (double& part : real_numbers_of(doubles)) part = std::round(part / step) * step;
  return doubles.to(tensor.scalar_type());
}

}  // namespace cct
