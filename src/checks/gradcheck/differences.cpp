#include "checks/gradcheck/differences.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "compare/magnitudes.h"
#include "compare/rounding.h"
#include "compare/witnesses.h"
#include "exec/filled_memory.h"

namespace cct {
namespace {

// How many times its estimated error a finite difference may be off.
constexpr double kErrorMargin = 4;

// The step that suits single precision, which a kernel may use inside whatever it is given.
constexpr double kCoarseStep = 0x1p-8;

// A step that crosses several numbers of half precision, and the tolerance that goes with it.
constexpr double kCoarsestStep = 0x1p-4;
constexpr double kCoarsestTolerance = 0.25;

// It balances the errors of truncation and of rounding.
double unit_step(double precision) { return std::exp2(std::floor(std::log2(precision) / 3)); }

bool is_finite(double value) { return std::isfinite(value); }

double largest_finite(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) {
    if (is_finite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Vector scaled(Vector vector, double factor) {
  for (double& element : vector) element *= factor;
  return vector;
}

bool is_same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// How far each element of `usual` moves when `compute` rounds in other ways. See Note [Measuring
// rounding].
Vector rounding_spread(const Vector& usual, const Derivative& function,
                       c10::function_ref<Vector()> compute) {
  // An element that moves by more obeys the mode outright.
  const double believable =
      64 * std::max(function.precision(), 0x1p-23) *
      std::max({largest_finite(usual), largest_finite(function.point()), 1.0});
  Vector spread(usual.size());
  for (const int mode : kDirectedRoundings) {
    const RoundingScope directed(mode);
    Vector other = usual;
    try {
      other = compute();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // Rounding took an operand out of its domain, which says nothing of how far.
    }
    for (size_t i = 0; i < usual.size(); ++i) {
      const double moved = std::abs(other[i] - usual[i]);
      if (moved <= believable) spread[i] = std::max(spread[i], moved);
    }
  }
  return spread;
}

}  // namespace

bool FiniteDifferences::Estimate::is_smooth(double tolerance) const {
  return is_finite(value) && roughness <= tolerance * std::abs(value) + 2 * kErrorMargin * noise;
}

FiniteDifferences::FiniteDifferences(Derivative& function)
    : function_(function),
      tolerance_(
          std::clamp(256 * std::pow(unit_step(function.precision()), 2), 1e-3, kCoarsestTolerance)),
      steps_(function.input_size()) {
  for (const Derivative::Part& input : function.inputs()) {
    const at::Tensor magnitudes = magnitudes_of(
        at::tensor(c10::ArrayRef(function.point()).slice(input.begin, input.size), at::kDouble));
    const at::Tensor scales = element_scales(magnitudes);
    for (size_t i = 0; i < input.size; ++i) {
      // A large input needs a large step, but the function may still turn within a unit.
      const double large = std::sqrt(magnitudes.const_data_ptr<double>()[i]);
      const double small = std::min(scales.const_data_ptr<double>()[i], 1.0);
      steps_[input.begin + i] = unit_step(function.precision()) * (large > 1 ? large : small);
    }
  }
}

Vector FiniteDifferences::central(const Vector& shift) {
  Vector change = function_.value(shift);
  const Vector behind = function_.value(scaled(shift, -1));
  for (size_t i = 0; i < change.size(); ++i) change[i] = (change[i] - behind[i]) / 2;
  return change;
}

// Halving the step leaves a smooth function's central difference alone, and halves the gap between
// its one-sided ones.
std::vector<FiniteDifferences::Estimate> FiniteDifferences::estimate(size_t input, double step) {
  const auto at = [&](double shift) {
    return function_.value(unit(function_.input_size(), input, shift));
  };
  const Vector far_right = at(2 * step);
  const Vector right = at(step);
  const Vector left = at(-step);
  const Vector far_left = at(-2 * step);
  const Vector& noise = value_noise();
  const double step_error = function_.precision() * std::abs(function_.point()[input]) / step;
  std::vector<Estimate> column(function_.output_size());
  for (size_t i = 0; i < column.size(); ++i) {
    const double middle = function_.at_point()[i];
    const double near = (right[i] - left[i]) / (2 * step);
    const double far = (far_right[i] - far_left[i]) / (4 * step);
    const double near_gap = ((right[i] - middle) + (left[i] - middle)) / step;
    const double far_gap = ((far_right[i] - middle) + (far_left[i] - middle)) / (2 * step);
    const double roughness = std::abs(near - far) + std::abs(far_gap - 2 * near_gap);
    if (!is_finite(roughness)) continue;
    column[i] = {
        near, roughness,
        (noise[i] + function_.precision() * std::abs(middle)) / step + step_error * std::abs(near)};
  }
  return column;
}

// A wider step gets above the noise, and a narrower one inside a kink that is near.
std::vector<FiniteDifferences::Estimate> FiniteDifferences::best_estimates(
    std::span<const JacobianEntry> entries) {
  const size_t input = entries.front().input;
  const double widening = std::max(4.0, kCoarseStep / unit_step(function_.precision()));
  const std::vector<Estimate> narrow = estimate(input, step(input) / 64);
  const std::vector<Estimate> usual = estimate(input, step(input));
  const std::vector<Estimate> wide = estimate(input, step(input) * widening);
  std::vector<Estimate> best = narrow;
  for (size_t i = 0; i < best.size(); ++i) {
    // A kink within one step is within every wider one, however smooth that looks.
    double kink = 0;
    for (Estimate found : {narrow[i], usual[i], wide[i]}) {
      found.roughness = std::max(found.roughness, kink);
      if (is_finite(found.value)) kink = found.roughness - 2 * kErrorMargin * found.noise;
      if (found.error() < best[i].error()) best[i] = found;
    }
  }

  std::vector<Estimate> widest;
  for (const JacobianEntry& entry : entries) {
    Estimate& found = best[entry.output];
    const Estimate& coarse = wide[entry.output];
    if (coarse.is_smooth(tolerance_) &&
        std::abs(coarse.value - entry.formula) < tolerance_ * std::abs(entry.formula)) {
      // Noise that escaped measurement misleads a narrow step, and never into agreeing.
      found = coarse;
    } else if (entry.formula == 0 && narrow[entry.output].value == 0) {
      // Steps that are wider than the treads of a fine staircase see a slope that is not there.
      const double gap = std::abs(usual[entry.output].value - found.value);
      if (gap > kCoarsestTolerance * std::abs(found.value)) found = narrow[entry.output];
    } else if (entry.formula != 0 && (found.value == 0 || usual[entry.output].value == 0)) {
      // A value that passes through half precision is flat for a usual step, and has a slope.
      if (widest.empty()) {
        widest = estimate(input, step(input) * kCoarsestStep / unit_step(function_.precision()));
      }
      const Estimate& slope = widest[entry.output];
      if (!is_finite(slope.value) || slope.value == 0) continue;
      found = slope;
      found.noise += std::abs(slope.value) * kCoarsestTolerance / kErrorMargin;
    }
  }
  return best;
}

ColumnOutcome FiniteDifferences::judge(std::vector<JacobianEntry> entries, double negligible) {
  const size_t input = entries.front().input;
  const auto agrees = [&](const JacobianEntry& entry, double numeric, double error) {
    return is_finite(numeric) &&
           std::abs(entry.formula - numeric) <= tolerance_ * std::abs(numeric) + negligible + error;
  };
  const Vector first = central(unit(function_.input_size(), input, step(input)));
  std::erase_if(entries, [&](const JacobianEntry& entry) {
    return agrees(entry, first[entry.output] / step(input), 0);
  });
  if (entries.empty()) return {};
  const std::vector<Estimate> best = best_estimates(entries);

  // A NaN in the formula's answer for one output spreads to its answers for the others.
  const bool is_smooth_throughout =
      std::ranges::all_of(best, [&](const Estimate& each) { return each.is_smooth(0.1); });
  ColumnOutcome outcome;
  for (JacobianEntry& entry : entries) {
    const Estimate& found = best[entry.output];
    entry.numeric = found.value;
    const double error = kErrorMargin * found.error();
    const bool is_within_error = agrees(entry, found.value, error);
    // What looks like a jump may be a steep ramp, as that of x / max(|x|, eps) at zero is.
    const bool may_be_a_ramp =
        entry.formula * found.value > 0 && found.roughness > 0.4 * std::abs(found.value);
    const bool is_rough = !found.is_smooth(0.1) &&
                          (may_be_a_ramp || found.roughness > 0.01 * std::abs(entry.formula));
    if (!is_finite(found.value) || !is_repeatable(entry.output) ||
        (!is_finite(entry.formula) && !is_smooth_throughout) || (is_rough && !is_within_error)) {
      outcome.settles = false;
    } else if (is_within_error) {
      const bool is_resolved = error <= std::abs(entry.formula) / 2 ||
                               (found.is_smooth(tolerance_) &&
                                std::abs(entry.formula) <= negligible + formula_noise(entry));
      outcome.settles = outcome.settles && is_resolved;
    } else if (!agrees(entry, found.value, error + formula_noise(entry))) {
      outcome.wrong.push_back(entry);
    }
  }
  return outcome;
}

const Vector& FiniteDifferences::value_noise() {
  if (value_noise_.empty()) {
    // Beside the sample, whose own numbers may be exact in a narrower dtype.
    const auto compute = [&] { return function_.value(scaled(steps_, 1.0 / 3)); };
    value_noise_ = rounding_spread(compute(), function_, compute);
  }
  return value_noise_;
}

double FiniteDifferences::formula_noise(const JacobianEntry& entry) {
  Vector& row = formula_noise_[entry.output];
  if (row.empty()) {
    const auto compute = [&] { return function_.row(entry.output); };
    row = rounding_spread(compute(), function_, compute);
  }
  return 2 * kErrorMargin * row[entry.input];
}

bool FiniteDifferences::is_repeatable(size_t output) {
  if (is_repeatable_.empty()) {
    is_repeatable_.assign(function_.output_size(), true);
    const FilledMemory unlike_the_first(FilledMemory::With::Zeros);
    for (int left = function_.subject().may_be_random() ? kRepeatsToSeeNoise : 1; left > 0;
         --left) {
      const Vector again = function_.value();
      for (size_t i = 0; i < again.size(); ++i) {
        const double first = function_.at_point()[i];
        // Sums in parallel may differ by their rounding.
        if (!(std::abs(again[i] - first) <= 64 * function_.precision() * std::abs(first))) {
          is_repeatable_[i] = false;
        }
      }
    }
  }
  return is_repeatable_[output];
}

bool FiniteDifferences::reads_unwritten_memory(const JacobianEntry& entry) {
  const auto formula = [&](FilledMemory::With fill) {
    const FilledMemory memory(fill);
    return function_.row(entry.output)[entry.input];
  };
  return is_same(formula(FilledMemory::With::Junk), entry.formula) &&
         !is_same(formula(FilledMemory::With::Zeros), entry.formula);
}

}  // namespace cct
