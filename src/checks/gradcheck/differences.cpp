#include "checks/gradcheck/differences.h"

#include <ATen/ATen.h>

#include <numeric>
#include <span>

#include "base/text.h"
#include "checks/gradcheck/projection.h"
#include "compare/policy.h"
#include "exec/filled_memory.h"
#include "subject/operators.h"

namespace cct {
namespace {

constexpr int kSide = policy::kIntervalsOnASide;

// One for each interval of a line.
using Intervals = std::array<double, size_t{2} * kSide>;

// What runs along a line show, as changes over its shifts.
struct Walk {
  Intervals slopes{};
  Intervals misses{};  // The formula's mean over each interval, less the slope.
  double formula = 0;  // At the sample.
  double terms = 0;    // The norm of that sum's terms.
  // The norms of the numbers whose rounding moves a slope: of those that changed, and of all.
  double changed = 0;
  double all = 0;
};

Walk walk_along(Derivative& function, const Line& line, double scale) {
  const double interval = 2 * scale / kSide;
  Walk walk;
  Vector has_changed(function.output_size());
  Vector last_shift;
  std::pair<Vector, Vector> last;
  for (int k = -kSide; k <= kSide; ++k) {
    const Vector shift = scaled(line.shifts, k * interval);
    Vector here = function.rounded(shift);
    std::pair<Vector, Vector> next = function.value_and_gradient(shift, line.weights);
    const auto& [value, gradient] = next;
    if (k == 0) {
      walk.formula = dot(line.shifts, gradient);
      walk.terms = norm(weighted(line.shifts, gradient));
      const Vector moved =
          weighted(line.shifts, multiplied(gradient, function.point()), /*by_sign=*/true);
      walk.changed = walk.all = norm(moved);
    }
    if (k > -kSide) {
      const Vector change = minus(value, last.first);
      const Vector travel = minus(here, last_shift);
      const double slope = walk.slopes.at(k + kSide - 1) = dot(line.weights, change) / interval;
      walk.misses.at(k + kSide - 1) =
          (dot(travel, gradient) + dot(travel, last.second)) / 2 / interval - slope;
      for (size_t i = 0; i < change.size(); ++i)
        has_changed[i] = change[i] != 0 ? line.weights[i] : has_changed[i];
    }
    last = std::move(next);
    last_shift = std::move(here);
  }
  // An output that is small by cancellation has the rounding of its neighbours.
  const double least =
      std::max(Format(function.dtype()).least_normal, typical_of(function.at_point()).value_or(0)) *
      norm(line.weights);
  walk.changed += norm(weighted(has_changed, function.at_point()));
  walk.all += std::max(norm(weighted(line.weights, function.at_point())), least);
  return walk;
}

struct MeanMiss {
  double mean;
  double error;  // How far it may be from zero by chance.
};

MeanMiss mean_and_error(const Vector& misses) {
  const auto count = static_cast<double>(misses.size());
  const double mean = std::reduce(misses.begin(), misses.end()) / count;
  const double deviation = norm(minus(misses, Vector(misses.size(), mean))) / std::sqrt(count - 1);
  return {mean,
          std::isfinite(mean) ? policy::kStandardErrors * deviation / std::sqrt(count) : INFINITY};
}

double roughness_of(const Intervals& slopes) {
  double roughness = 0;
  for (size_t k = 1; k + 1 < slopes.size(); ++k) {
    const double bend = std::abs(slopes.at(k - 1) - 2 * slopes.at(k) + slopes.at(k + 1));
    roughness = std::isfinite(bend) ? std::max(roughness, bend) : INFINITY;
  }
  return roughness;
}

}  // namespace

FiniteDifferences::FiniteDifferences(Derivative& function)
    : function_(function), precision_(epsilon(function.dtype())), steps_(function.input_size()) {
  const double usual = std::exp2(std::floor(std::log2(precision_) / 3));
  for (const Derivative::Part& input : function.inputs()) {
    const std::span values = std::span(function.point()).subspan(input.begin, input.size);
    const double typical = typical_of(values).value_or(1);
    for (size_t i = 0; i < input.size; ++i) {
      // A large input needs a large step, but the function may still turn within a unit.
      const double size = std::isfinite(values[i]) ? std::abs(values[i]) : 0;
      steps_[input.begin + i] =
          usual * (size > 1 ? std::sqrt(size) : std::min(std::max(size, typical), 1.0));
    }
  }
}

double FiniteDifferences::tolerance() const {
  return std::max(policy::kSlopeTolerance, policy::kSliceUnits * Format(function_.dtype()).unit);
}

double FiniteDifferences::term_tolerance() const {
  return policy::kElementUnits * Format(function_.dtype()).unit;
}

Vector FiniteDifferences::central(const Vector& shifts) {
  return scaled(minus(function_.value(shifts), function_.value(scaled(shifts, -1))), 0.5);
}

Slope FiniteDifferences::measure(const Line& line, double scale, double negligible, double usual) {
  const Walk walk = walk_along(function_, line, scale);
  const Vector slopes(walk.slopes.begin(), walk.slopes.end());
  Slope slope{
      .formula = walk.formula, .numeric = (slopes[kSide - 1] + slopes[kSide]) / 2, .scale = scale};
  const double allowed =
      std::max({tolerance() * std::abs(slope.numeric), term_tolerance() * walk.terms, negligible});
  // One rounding at each end of the middle intervals. The whole line is `kSide` times as long.
  const double rounding = precision_ * kSide / (4 * scale);

  const double roughness = roughness_of(walk.slopes);
  const double bend = policy::kRoughnessMargin * roughness;
  const double steepest =
      std::abs(std::ranges::max(slopes, {}, [](double x) { return std::abs(x); }));
  const double noise =
      policy::kRoughnessMargin * policy::kRoughnessMargin * rounding * walk.changed;
  slope.is_rough =
      !(roughness <= policy::kSmoothShare * steepest + noise) || !std::isfinite(roughness);
  if (std::isfinite(roughness)) slope.steepest = steepest;
  const double miss = std::abs(slope.formula - slope.numeric);
  // What is left of 1 - p moves by roundings of 1, however small it is. Flat is then one tread.
  // Gradients are often such residues, since cotangents are near 1.
  const bool may_be_residue = steepest == 0 || (function_.order() > 1 && !is_coarse());
  const bool is_swallowed =
      may_be_residue && miss > allowed && miss * scale <= precision_ * norm(line.weights);
  slope.is_rough = slope.is_rough || is_swallowed;

  Vector misses(walk.misses.begin(), walk.misses.end());
  // The formula's mean over an interval is that of its ends, but for a twelfth of their bend.
  const double turn = (slopes.back() - slopes.end()[-2]) - (slopes[1] - slopes.front());
  const double truncation = policy::kRoughnessMargin * std::abs(turn) / (2 * kSide - 2) / 12;
  const auto [mean, spread] = mean_and_error(misses);
  const double chance = std::isfinite(truncation) ? spread + truncation : INFINITY;
  misses.erase(misses.begin() + kSide - 1, misses.begin() + kSide + 1);
  const auto [outer_mean, outer_chance] = mean_and_error(misses);
  slope.is_right_beside =
      std::abs(outer_mean) <= allowed + outer_chance + truncation + rounding * walk.all;

  // Steps that are wider than the treads of a staircase see a slope that is not there.
  const bool is_staircase = slope.is_rough && walk.terms == 0 && contains(slopes, 0.0);
  const auto conclude = [&](bool at_sample, bool is_wrong) {
    slope.is_at_sample = at_sample;
    slope.error =
        at_sample ? bend + rounding * walk.changed : chance + rounding * walk.changed / kSide;
    slope.limit = allowed + slope.error;
    if (!at_sample) slope.numeric = slope.formula - mean;
    slope.magnitude = std::max(std::abs(slope.numeric), walk.terms);
    if (walk.terms <= slope.limit) slope.magnitude = std::max(slope.magnitude, usual);
    const bool agrees = std::abs(slope.formula - slope.numeric) <= slope.limit &&
                        slope.error <= policy::kCoarsest * slope.magnitude && !is_staircase;
    slope.verdict = is_wrong ? Slope::Verdict::Wrong
                    : agrees ? Slope::Verdict::Agrees
                             : Slope::Verdict::Unsettled;
    return slope;
  };
  if (is_swallowed) return conclude(true, false);
  if (!slope.is_rough && !(miss <= allowed + bend + rounding * walk.all))
    return conclude(true, true);
  if (bend <= allowed || is_staircase) return conclude(true, false);
  const bool is_wrong = std::abs(mean) > allowed + chance + rounding * walk.all / kSide;
  return conclude(!is_wrong && bend < chance, is_wrong);
}

std::span<const double> FiniteDifferences::steps_to_try() const {
  return is_coarse() ? policy::kCoarseSteps : policy::kDoubleSteps;
}

double FiniteDifferences::sharpest_scale(const Line& line) {
  std::pair<double, double> best(INFINITY, 1);
  for (const double scale : policy::kCoarseSteps)
    best = std::min(best, {measure(line, scale, 0, 0).error, scale});
  return best.second;
}

Slope FiniteDifferences::judge(const Line& line, double negligible, double usual) {
  const Slope slope = settle(line, negligible, usual);
  if (slope.verdict != Slope::Verdict::Unsettled || !std::isnan(slope.formula) ||
      function_.order() > 1 || !is_users(function_.subject().name())) {
    return slope;
  }
  // At a kink any slope between the two will do, and NaN will not. At a pole or a jump there is
  // none.
  Slope at_kink = measure(line, 1, negligible, usual);
  const Slope nearer = measure(line, steps_to_try()[1], negligible, usual);
  if (!std::isnan(at_kink.formula) || !std::isfinite(at_kink.steepest) ||
      nearer.steepest > policy::kMargin * at_kink.steepest) {
    return slope;
  }
  at_kink.verdict = Slope::Verdict::Wrong;
  return at_kink;
}

Slope FiniteDifferences::settle(const Line& line, double negligible, double usual) {
  using enum Slope::Verdict;
  std::optional<Slope> wrong;
  Slope best;
  bool is_rough_within = false;
  for (const double scale : steps_to_try()) {
    Slope slope = measure(line, scale, negligible, usual);
    // A kink within one step is within every wider one, however smooth that looks.
    if (slope.verdict == Wrong && scale > 1 && is_rough_within) slope.verdict = Unsettled;
    const bool is_sharp = slope.verdict == Agrees && slope.error <= tolerance() * slope.magnitude;
    // A kink is as rough for any step.
    const bool is_kink = scale < 1 && is_rough_within && slope.is_rough && best.verdict != Agrees &&
                         slope.verdict != Agrees && slope.error < policy::kMargin * best.error;
    if (slope.verdict == Wrong) {
      if (!wrong) wrong = slope;
    } else if (wrong) {
      // Noise that escaped measurement misleads one step, and never into agreeing.
      const double doubt =
          std::min(slope.limit, std::abs(slope.formula - slope.numeric) + slope.error);
      const bool would_show = policy::kMargin * doubt < std::abs(wrong->formula - wrong->numeric);
      if (slope.verdict == Agrees && would_show) return slope;
      // A narrow dtype inside may swallow a short step whole.
      if (is_coarse() && wrong->steepest == 0 && slope.steepest > 0) return slope;
      if (scale < 1 && slope.is_rough && slope.formula == 0 && slope.verdict == Unsettled)
        return slope;
    } else if (is_sharp || is_kink) {
      return slope;
    } else if (std::pair(slope.verdict, slope.error) <= std::pair(best.verdict, best.error)) {
      best = slope;
    }
    if (scale == 1) is_rough_within = slope.is_rough;
  }
  if (!wrong) return best;
  // At a tie of min or abs the first derivative is a convention, and has no derivative of its own.
  const bool is_convention = function_.order() > 1 && wrong->is_right_beside &&
                             wrong->is_at_sample && std::isfinite(wrong->formula) &&
                             is_users(function_.subject().name());
  return is_convention || !is_repeatable(line.weights) ? Slope{} : *wrong;
}

bool FiniteDifferences::is_repeatable(const Vector& weights) {
  if (is_repeatable_.empty()) {
    const Vector& first = function_.at_point();
    const double typical = typical_of(first).value_or(0);
    is_repeatable_.assign(first.size(), true);
    const FilledMemory unlike_the_first(FilledMemory::With::Zeros);
    for (size_t left = function_.subject().may_be_random() ? policy::kRepeatsToSeeNoise : 1;
         left > 0; --left) {
      const Vector again = function_.value();
      for (size_t i = 0; i < again.size(); ++i) {
        // Sums in parallel may differ by their rounding.
        if (!(std::abs(again[i] - first[i]) <=
              term_tolerance() * std::max(std::abs(first[i]), typical))) {
          is_repeatable_[i] = false;
        }
      }
    }
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0 && !is_repeatable_[i]) return false;
  }
  return true;
}

}  // namespace cct
