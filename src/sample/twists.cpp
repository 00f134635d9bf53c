#include "sample/twists.h"

#include <ATen/ATen.h>

#include <numeric>

#include "base/random.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr auto kTwistWords = std::to_array<TwistWords>({
    {"untwisted", ""},
    {"redrawn", "is drawn again"},
    {"all_negative", "is all negative"},
    {"all_positive", "is all positive"},
    {"within_20", "is scaled to reach 20"},
    {"within_200", "is scaled to reach 200"},
    {"within_2000", "is scaled to reach 2,000"},
    {"within_30000", "is scaled to reach 30,000"},
    {"small", "is scaled down to 0.01"},
    {"tiny", "is scaled down to 0.00001"},
    {"clustered", "is clustered around one value"},
    {"shifted_up", "is shifted far above zero"},
    {"shifted_down", "is shifted far below zero"},
    {"sunken", "is below -1e9 throughout"},
    {"ascending", "rises along each row"},
    {"zero_row", "has a row of zeros"},
    {"masked_row", "has a row of -inf"},
    {"masked_half", "has -inf in the first half of each row"},
    {"one_nan", "has one NaN"},
});
static_assert(kTwistWords.size() == static_cast<size_t>(Twist::OneNan) + 1);

constexpr double kWidthOfACluster = 0.01;
// A variance that is taken as E[x^2] - E[x]^2 then loses all but its first digit or two.
constexpr double kShiftInSingle = 1000;
constexpr double kShiftInHalf = 16;

// In double precision, with zeros for what is not finite.
at::Tensor twist_values(at::Tensor values, Twist twist, bool is_half, Random& random) {
  const auto peak = values.abs().max().item<double>();
  const double usual = peak > 0 ? values.abs().mean().item<double>() : 1;
  const auto scaled_to = [&](double reach) { return values * (peak > 0 ? reach / peak : 1); };
  const double shift = usual * (is_half ? kShiftInHalf : kShiftInSingle);
  // In a vector, one element stands for a row, as in one that has a number for each.
  const auto last_row = [&] { return values.dim() == 0 ? values : values.select(0, -1); };
  switch (twist) {
    case Twist::None:
      break;
    case Twist::Redrawn:
      return peak > 0 ? values * random.tensor(values.sizes(), at::kDouble, {0.4, 0.99})
                      : random.tensor(values.sizes(), at::kDouble, {-0.5, 0.5});
    case Twist::AllNegative:
      return -values.abs() - (usual / 10);
    case Twist::AllPositive:
      return values.abs();
    case Twist::Within20:
      return scaled_to(20.3);
    case Twist::Within200:
      return scaled_to(203);
    case Twist::Within2000:
      return scaled_to(2030);
    case Twist::Within30000:
      return scaled_to(30'300);
    case Twist::Small:
      return scaled_to(1e-2);
    case Twist::Tiny:
      return scaled_to(1e-5);
    case Twist::Clustered:
      return std::exp2(std::round(std::log2(usual))) * (1 + kWidthOfACluster * values / usual);
    case Twist::ShiftedUp:
      return values + shift;
    case Twist::ShiftedDown:
      return values - shift;
    case Twist::Sunken:
      return values - 0x1p34;
    case Twist::Ascending:
      return std::get<0>(values.sort(-1));
    case Twist::ZeroRow:
      last_row().zero_();
      break;
    case Twist::MaskedRow:
      last_row().fill_(-INFINITY);
      break;
    case Twist::MaskedHalf:
      if (values.dim() > 0) values.narrow(-1, 0, values.size(-1) / 2).fill_(-INFINITY);
      break;
    case Twist::OneNan:
      values.view(-1)[values.numel() / 3].fill_(NAN);
      break;
  }
  return values;
}

}  // namespace

std::span<const TwistWords> twist_words() { return kTwistWords; }

at::Tensor twisted(const at::Tensor& tensor, Twist twist, uint64_t seed) {
  if (twist == Twist::Redrawn && tensor.scalar_type() == at::kBool && tensor.dim() > 0) {
    // Each row keeps its first element, and so does not become empty, whichever value masks.
    at::Tensor drawn = Random(seed).tensor(tensor.sizes(), at::kFloat).gt(0).to(tensor.device());
    drawn.slice(-1, 0, 1).copy_(tensor.slice(-1, 0, 1));
    return drawn;
  }
  if (twist == Twist::None || !tensor.is_floating_point() || tensor.numel() == 0) return tensor;
  const at::Tensor given = tensor.detach().cpu().to(at::kDouble).contiguous();
  Random random(seed);
  const at::Tensor values =
      twist_values(given.nan_to_num(0, 0, 0), twist, tensor.element_size() < 4, random);
  return at::where(given.isfinite(), values, given).to(tensor.options());
}

bool is_a_mask(const at::Tensor& tensor) {
  if (!tensor.is_floating_point() || tensor.numel() == 0) return false;
  const at::Tensor values = tensor.detach().to(at::kDouble);
  const at::Tensor is_zero = values == 0;
  const auto farthest = values.abs().max().item<double>();
  return farthest > 0 && is_zero.any().item<bool>() &&
         (is_zero | (values.abs() == farthest)).all().item<bool>();
}

at::Tensor in_order_of(const at::Tensor& like, const at::Tensor& values) {
  if (like.dim() != values.dim() || like.is_contiguous() || !like.is_non_overlapping_and_dense())
    return values;
  Ints order(like.dim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](int64_t dim) { return like.stride(dim); });
  return at::empty_permuted(values.sizes(), order, values.options()).copy_(values).tensor_data();
}

}  // namespace cct
