#include "compare/envelope.h"

#include <ATen/ATen.h>
#include <absl/strings/str_format.h>

#include "compare/closeness.h"
#include "compare/policy.h"

namespace cct {
namespace {

at::Tensor finite_part(const at::Tensor& values) {
  return values.masked_fill(~values.isfinite(), 0);
}

double norm_of(const at::Tensor& values) { return values.norm().item<double>(); }

// Zero where both are the same NaN or infinity.
at::Tensor errors_of(const at::Tensor& actual, const at::Tensor& expected) {
  return (actual - expected)
      .masked_fill_((actual == expected) | (actual.isnan() & expected.isnan()), 0);
}

}  // namespace

Envelope::Envelope(const at::Tensor& rounded, const at::Tensor& truth, const Format& format)
    : unit_(epsilon(rounded.scalar_type()) > 0 ? format.unit : 0), scales_(magnitudes_of(rounded)) {
  at::Tensor counted = scales_;
  if (truth.defined())
    counted = counted * (magnitudes_of(truth) * policy::kResidueShrinks > counted);
  const at::Tensor typical = typical_magnitudes(counted);
  is_zero_ = unit_ > 0 && !typical.defined();
  scales_ = typical.defined()
                ? scales_.clamp_min(policy::kTypicalShare * typical.clamp_min(format.least_normal))
                : scales_.clamp_min(policy::kScaleOfZero);
  values_ = finite_part(as_doubles(rounded)) / scales_;
  reach_ = at::zeros_like(scales_);
  may_overflow_ = at::zeros_like(scales_, at::kBool);
  for (const Slicing& slicing : unit_ > 0 ? slicings_of(scales_.sizes()) : std::vector<Slicing>()) {
    for (const bool is_gain : {true, false}) {
      Pattern& added = patterns_.emplace_back(slicing, is_gain);
      added.total = slicing.of(direction_of(added).abs().square()).sum(1);
      added.reach = at::zeros_like(added.total);
    }
  }
}

void Envelope::widen(const at::Tensor& run, const at::Tensor& base) {
  if (!run.defined() || !base.defined()) return;
  const at::Tensor errors = errors_of(as_doubles(run), as_doubles(base));
  const at::Tensor shares = finite_part(errors) / scales_;
  may_overflow_ |= ~errors.isfinite();
  reach_.clamp_min_(shares.abs());
  spread_ = std::max(spread_, norm_of(finite_part(errors)));
  for (Pattern& pattern : patterns_) pattern.reach.clamp_min_(measure(pattern, shares).abs());
}

void Envelope::pool() {
  reach_ = (reach_ * scales_).max() / scales_;
  may_overflow_.fill_(may_overflow_.any());
  patterns_.clear();
}

Envelope::Fit Envelope::fit(const at::Tensor& actual, const at::Tensor& expected,
                            const at::Tensor& truth) const {
  const at::Tensor found = as_doubles(actual);
  const at::Tensor wanted = as_doubles(expected);
  at::Tensor errors = errors_of(found, wanted);
  // An integer is right or wrong, and so is a value that is finite on one side alone.
  const auto sizes_of = [&](const at::Tensor& each) {
    return unit_ > 0 ? (each.abs() / scales_).nan_to_num(1).clamp_max(1)
                     : each.ne(0).to(at::kDouble);
  };
  const auto rms_of = [](const at::Tensor& each) {
    return each.square().mean().sqrt().item<double>();
  };
  const auto largest = sizes_of(errors).max().item<double>();
  if (truth.defined()) {
    const at::Tensor exact = as_doubles(truth);
    const at::Tensor own = errors_of(found, exact);
    errors = at::where(own.abs() < errors.abs().nan_to_num(INFINITY, INFINITY), own, errors);
    errors.masked_fill_(own.abs() <= finite_part(wanted - exact).abs(), 0);
  }
  const at::Tensor shares = finite_part(errors) / scales_;
  const at::Tensor is_inside =
      at::where(errors.isfinite(), shares.abs() <= allowances(), may_overflow_);
  const at::Tensor sizes = sizes_of(errors);
  Fit fit{
      .allowed = at::zeros_like(scales_).masked_fill_(is_inside, INFINITY),
      .largest = largest,
      .rms = rms_of(sizes),
      .rms_above_residue = rms_of(sizes.masked_fill(errors.abs() <= policy::kResidueOfOne, 0)),
      .excess = (shares.abs() / allowances()).nan_to_num(0).max().item<double>(),
  };
  const auto [pattern, share] = find_pattern(shares, found, wanted);
  const bool are_all_inside = is_inside.all().item<bool>();
  fit.holds = pattern.empty() && are_all_inside;
  // Beside elements that are wrong, a pattern is worth telling only if it is nearly all of it.
  if (are_all_inside || share > 1 - policy::kSmoothShare) fit.pattern = pattern;
  return fit;
}

double Envelope::resolution() const {
  if (patterns_.empty() || is_zero_) return 0;
  return std::min(limit_of(patterns_.front()).nan_to_num(0, 0).item<double>(), policy::kCoarsest);
}

at::Tensor Envelope::allowances() const {
  return (policy::kMargin * reach_).clamp_min_(policy::kElementUnits * unit_);
}

at::Tensor Envelope::direction_of(const Pattern& pattern) const {
  return pattern.is_gain ? values_ : at::ones_like(scales_);
}

at::Tensor Envelope::measure(const Pattern& pattern, const at::Tensor& errors) const {
  const at::Tensor along = pattern.is_gain ? errors * values_.conj() : errors;
  return finite_part(pattern.slicing.of(along).sum(1) / pattern.total);
}

at::Tensor Envelope::limit_of(const Pattern& pattern) const {
  const Slicing& slicing = pattern.slicing;
  const at::Tensor chance =
      slicing.of(allowances() * direction_of(pattern).abs()).norm(2, 1) / pattern.total;
  at::Tensor limit =
      at::maximum(policy::kChanceAllowances * chance, policy::kMargin * pattern.reach);
  if (!pattern.is_gain)
    limit.clamp_min_(policy::kBiasShare * policy::kMargin * slicing.of(reach_).mean(1));
  return limit.clamp_min_((slicing.count == 1 ? policy::kWholeUnits : policy::kSliceUnits) * unit_);
}

std::pair<std::string, double> Envelope::find_pattern(const at::Tensor& errors,
                                                      const at::Tensor& actual,
                                                      const at::Tensor& expected) const {
  // The one that accounts for most of the error says best what is wrong.
  std::string text;
  double most = 0;
  for (const Pattern& pattern : patterns_) {
    const at::Tensor means = measure(pattern, errors).abs();
    const auto [size, place] =
        at::where(means > limit_of(pattern), means.square() * pattern.total, 0).max(0);
    if (size.item<double>() <= most) continue;
    most = size.item<double>();
    const auto slice = place.item<int64_t>();
    const at::Tensor found = finite_part(pattern.slicing.of(actual)[slice]);
    const at::Tensor wanted = finite_part(pattern.slicing.of(expected)[slice]);
    const at::Tensor amount = pattern.is_gain
                                  ? wanted.vdot(found.to(wanted.dtype())) / wanted.vdot(wanted)
                                  : (found - wanted).mean();
    const double number = amount.item<c10::complex<double>>().real();
    if (!std::isfinite(number)) {  // The reference is 0 there.
      text = "is not near the reference's";
      continue;
    }
    const int digits =
        2 - static_cast<int>(std::log10(std::clamp(std::abs(number - 1), 1e-9, 0.1)));
    text = pattern.is_gain ? absl::StrFormat("is %.*g times the reference's", digits, number)
                           : absl::StrFormat("is off by %.3g on average", number);
    text += pattern.slicing.describe(slice, scales_.sizes());
  }
  if (!text.empty() || patterns_.empty()) return {text, most / std::pow(norm_of(errors), 2)};

  // Only where many elements carry weight. A few go by their own allowances.
  const at::Tensor weights = (scales_ / scales_.max()).square();
  if ((weights.sum().square() / weights.square().sum()).item<double>() < policy::kFewestValues)
    return {};
  const double spread = norm_of(errors * scales_);
  const double limit =
      std::max(policy::kSpreadUnits * unit_ * norm_of(scales_), policy::kSpreadMargin * spread_);
  if (spread <= limit) return {};
  return {
      absl::StrFormat("is off by %.2g%% of its size (RMS), where rounding explains up to %.2g%%",
                      100 * spread / norm_of(scales_), 100 * limit / norm_of(scales_)),
      0};
}

bool agree_in_last_digits(const at::Tensor& actual, const at::Tensor& expected,
                          const Format& format) {
  return !find_mismatch(as_doubles(actual), as_doubles(expected),
                        {.rtol = policy::kSpreadUnits * format.unit});
}

}  // namespace cct
