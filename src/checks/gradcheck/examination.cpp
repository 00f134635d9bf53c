#include "checks/gradcheck/examination.h"

#include <absl/strings/str_cat.h>

#include <cfloat>

#include "base/text.h"
#include "checks/experiment/effort.h"
#include "checks/gradcheck/diagnosis.h"
#include "checks/gradcheck/kinks.h"
#include "checks/gradcheck/projection.h"
#include "compare/policy.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct {
namespace {

using Part = Derivative::Part;

// Past these, entries are searched and not all compared. The second is for all inputs together.
constexpr size_t kMostEntriesOfWhole = 250'000;
constexpr size_t kMostRunsForEntries = 256;

// How many times the search of one input starts over, when kinks or noise draw it away.
constexpr size_t kMostSearches = 4;
// And all the inputs together, where each agrees as a whole. A deep model has many whose derivative
// is lost in the rounding of the others.
constexpr size_t kMostIdleSearches = 16;
constexpr size_t kRunsOfASearch = 100;

// In a narrow dtype a projection hides a wrong row, so every input is searched. Together they are
// split into about so many parts at each step.
constexpr size_t kPartsOfAll = 64;
constexpr size_t kMostParts = 16;

// The magnitude that a tenth of the terms above `residue` stay under.
double small_term(Vector terms, double residue) {
  std::erase_if(terms,
                [&](double term) { return !(std::abs(term) > residue) || std::isinf(term); });
  if (terms.empty()) return INFINITY;
  const auto tenth = terms.begin() + std::ssize(terms) / 10;
  std::ranges::nth_element(terms, tenth, {}, [](double term) { return std::abs(term); });
  return std::abs(*tenth);
}

// The search of one input's derivatives for one that is wrong.
class InputSearch {
 public:
  // What the inputs of a function share.
  struct Shared {
    Derivative& function;
    FiniteDifferences differences;
    Line line;
    Vector gradient{};  // For the line's weights.
    std::vector<Vector> rows{};
    size_t runs_left = kMostRunsForEntries;
    size_t idle_searches = 0;
  };

  InputSearch(Shared& shared, const Part& input)
      : shared_(shared),
        function_(shared.function),
        differences_(shared.differences),
        range_(range_of(input)),
        line_{shared.line.weights, restricted(shared.line.shifts, range_)},
        gradient_(shared.gradient),
        typical_output_(typical_of(function_.at_point()).value_or(0)) {}

  void run(bool is_whole) {
    resolution = differences_.tolerance();
    if (!is_whole && !differences_.is_coarse() && projections_agree()) {
      has_settled = true;
      return;
    }
    judge_non_finite();
    const size_t runs = range_.size() + (shared_.rows.empty() ? function_.output_size() : 0);
    if (is_whole || (!differences_.is_coarse() && runs <= shared_.runs_left)) {
      shared_.runs_left -= std::min(runs, shared_.runs_left);
      compare_entries();
      // A formula may be right for one output at a time, and not linear in them.
      if (!wrong && !is_partial) judge(line_);
      return;
    }
    search();
  }

  std::optional<WrongSlope> wrong;
  bool has_settled = false;
  bool is_partial = false;  // Whether finite differences did not settle somewhere.
  double resolution = 0;

 private:
  Vector own_gradient() const { return weighted(line_.shifts, gradient_, /*by_sign=*/true); }

  // What a formula's cancellation may leave of a zero, for a shift of 1. A loud output makes the
  // whole gradient loud, so that counts only as far as `most`.
  double negligible(double most) const {
    const double typical = std::min(typical_of(own_gradient()).value_or(0), most);
    return differences_.term_tolerance() * policy::kTypicalShare *
           std::max(typical, Format(function_.dtype()).least_normal);
  }

  // The errors of a wrong factor may cancel along a random line, and cannot along the gradient.
  bool projections_agree() {
    if (!projection_agrees()) return false;
    if (!is_users(function_.subject().name())) return true;
    line_.shifts = shifts_along(gradient_);
    return projection_agrees();
  }

  // One entry's error is diluted in a projection, so this is far tighter than the tolerance, and
  // goes by the small terms. A derivative that is nearly zero gets a wider step, to rise above
  // rounding.
  bool projection_agrees() {
    const double precision = differences_.precision();
    const double residue = policy::kElementUnits * precision * typical_output_;
    // That of a mask would hide the other outputs, so it sends them to the search.
    Vector sizes = function_.at_point();
    const double most = policy::kMaskGap * std::max(typical_output_, 1.0);
    for (double& size : sizes)
      size = std::abs(size) < most ? std::max(std::abs(size), typical_output_) : 0;
    const double rounding =
        policy::kElementUnits * precision * norm(weighted(line_.weights, sizes));
    const Vector by_formula = weighted(line_.shifts, gradient_);
    const double scale =
        std::clamp(rounding / (differences_.term_tolerance() * norm(by_formula) + DBL_MIN), 1.0,
                   policy::kDoubleSteps[2]);
    const Vector shifts = scaled(line_.shifts, scale);
    const Vector change = differences_.central(shifts);

    double small = scale * small_term(by_formula, residue / scale);
    for (const Part& output : function_.outputs()) {
      small = std::min(
          small,
          small_term(weighted(restricted(line_.weights, range_of(output)), change), residue));
    }
    const double truncation = std::pow(scale * std::cbrt(precision), 2) * scale * norm(by_formula);
    const double error = std::abs(dot(shifts, gradient_) - dot(line_.weights, change));
    return error <=
           (std::isinf(small) ? 0 : differences_.tolerance() / policy::kElementUnits * small) +
               rounding + truncation;
  }

  Slope judge(const Line& line, double loudest = INFINITY) {
    const double length = norm(line.shifts);
    const double usual = typical_of(shared_.gradient).value_or(1) * length;
    double least = negligible(loudest) * length;
    // Each of many entries may be off by the tolerance, while their sum cancels.
    if (std::ranges::count(line.weights, 0.0) + 1 < std::ssize(line.weights)) {
      least = std::max(least, policy::kRoughnessMargin * policy::kSlopeTolerance *
                                  norm(weighted(line.shifts, gradient_)));
    }
    const Slope slope = differences_.judge(line, least, usual);
    if (slope.verdict == Slope::Verdict::Wrong && (!wrong || !wrong->entry)) wrong = {line, slope};
    is_partial = is_partial || slope.verdict == Slope::Verdict::Unsettled;
    return slope;
  }

  Slope judge_entry(size_t input, size_t output) {
    const Line line{unit(function_.output_size(), output, kRowWeight),
                    unit(function_.input_size(), input, differences_.step(input))};
    const Slope slope = judge(line, std::max(1.0, norm(function_.row(output))));
    if (slope.verdict == Slope::Verdict::Wrong && !wrong->entry) {
      const double size = kRowWeight * differences_.step(input);
      wrong->entry = {input, output, slope.formula / size + 0, slope.numeric / size + 0};
    }
    return slope;
  }

  void judge_column(size_t input, const Vector& weights) {
    const Vector shift = unit(function_.input_size(), input, differences_.step(input));
    const Vector change = differences_.central(shift);
    const double travel = function_.rounded(shift)[input];
    judge_entry(
        input, bisect({0, weights.size()}, [&](Range range) {
          const Vector part = restricted(weights, range);
          return norm(part) == 0 ? 0 : function_.gradient(part)[input] * travel - dot(part, change);
        }));
  }

  // A NaN in the formula's answer for one output spreads to its answers for the others. So it is a
  // fault only where all of them are finite and smooth.
  void judge_non_finite() {
    const bool are_all_finite = !contains(line_.weights, 0.0);
    size_t left = kMostSearches;
    for (size_t i = range_.begin; i < range_.end; ++i) {
      if (std::isfinite(gradient_[i])) continue;
      is_partial = true;
      const double shift = std::exchange(line_.shifts[i], 0);
      if (wrong || !are_all_finite || left == 0) continue;
      --left;
      judge({line_.weights, unit(function_.input_size(), i, shift)});
      if (wrong) judge_column(i, line_.weights);
    }
  }

  void compare_entries() {
    std::vector<Vector>& rows = shared_.rows;
    for (size_t output = rows.size(); output < function_.output_size() && !wrong; ++output) {
      rows.push_back(line_.weights[output] == 0 ? Vector() : function_.row(output));
    }
    const double least = negligible(1);
    std::vector<JacobianEntry> disagreeing;
    size_t compared = 0;
    for (size_t i = range_.begin; i < range_.end && !(wrong && compared == 0); ++i) {
      if (line_.shifts[i] == 0) continue;
      const double step = differences_.step(i);
      const Vector change = differences_.central(unit(function_.input_size(), i, step));
      std::vector<JacobianEntry> column;
      for (size_t output = 0; output < rows.size(); ++output) {
        if (rows[output].empty()) continue;
        ++compared;
        const JacobianEntry entry{i, output, rows[output][i], change[output] / step};
        const double miss = std::abs(entry.formula - entry.numeric);
        if (!(miss <= differences_.tolerance() * std::abs(entry.numeric) + least))
          column.push_back(entry);
      }
      const auto miss_of = [](const JacobianEntry& entry) {
        return std::isfinite(entry.numeric) ? -std::abs(entry.formula - entry.numeric) : 0;
      };
      std::ranges::sort(column, {}, miss_of);
      // A kink or a mask in one output says nothing of the next.
      bool settles = true;
      for (size_t k = 0; k < std::min(column.size(), kMostSearches) && !wrong; ++k) {
        settles = judge_entry(i, column[k].output).verdict != Slope::Verdict::Unsettled && settles;
        if (k > 0 && !settles && !wrong) break;
      }
      has_settled = has_settled || settles;
      if (wrong) disagreeing.insert(disagreeing.end(), column.begin(), column.end());
    }
    if (!wrong || compared == 0) return;
    wrong->disagreeing = std::move(disagreeing);
    wrong->compared = compared;
  }

  void search() {
    if (wrong) return;
    const Line given = line_;
    const std::vector<size_t> kinks = leave_out_kinks(function_, differences_, line_);
    is_partial = is_partial || line_.weights != given.weights || !kinks.empty();
    if (norm(line_.shifts) == 0 || norm(line_.weights) == 0) return;
    if (line_.weights != given.weights) gradient_ = function_.gradient(line_.weights);

    const Slope whole = judge(line_);
    has_settled = whole.verdict == Slope::Verdict::Agrees;
    if (has_settled) resolution += whole.error / whole.magnitude;
    if (differences_.is_coarse()) {
      const double scale = differences_.sharpest_scale(line_);
      zoom(line_.shifts, scale);
      // Along the gradient, the errors of a wrong factor add up, and noise does not.
      const Vector along = shifts_along(gradient_);
      if (!wrong)
        has_settled =
            judge({line_.weights, along}).verdict == Slope::Verdict::Agrees || has_settled;
      zoom(along, scale);
      judge_some_of(without_gradient(), line_);
      // A term that does not depend on the grad_output stands out beside a small one.
      const Vector constant = function_.gradient(Vector(line_.weights.size()));
      if (!wrong && norm(weighted(line_.shifts, constant)) > 0) {
        judge({scaled(line_.weights, 1 / policy::kElementUnits), shifts_along(constant)},
              /*loudest=*/0);
      }
    } else {
      for (size_t k = 0; k < kMostSearches && !(wrong && wrong->entry) && !projection_agrees();
           ++k) {
        if (has_settled && (shared_.idle_searches >= kMostIdleSearches ||
                            !Effort::affords(kRunsOfASearch * (shared_.idle_searches + 1))))
          break;
        line_.shifts[zoom(line_.shifts, whole.scale)] = 0;
        shared_.idle_searches += wrong ? 0 : 1;
      }
    }
    // The formula may have a kink where the function has none.
    judge_some_of(kinks, given);
  }

  // The last is among them, since that is where a kernel's blocks end.
  void judge_some_of(const std::vector<size_t>& elements, const Line& line) {
    const size_t count = std::min(elements.size(), kMostSearches);
    for (size_t k = 0; k < count && !wrong; ++k) {
      const size_t i = elements[elements.size() - 1 - k * elements.size() / count];
      judge({line.weights, unit(function_.input_size(), i, line.shifts[i])});
      if (wrong) judge_column(i, line.weights);
    }
  }

  std::vector<size_t> without_gradient() const {
    std::vector<size_t> elements;
    for (size_t i = range_.begin; i < range_.end; ++i) {
      if (gradient_[i] == 0 && line_.shifts[i] != 0) elements.push_back(i);
    }
    return elements;
  }

  Vector shifts_along(const Vector& direction) const {
    Vector shifts = line_.shifts;
    for (size_t i = range_.begin; i < range_.end; ++i) {
      if (shifts[i] * direction[i] < 0) shifts[i] = -shifts[i];
    }
    return shifts;
  }

  // How far the formula is from the function's change over the shifts. In a narrow dtype those are
  // long, so it goes by Simpson's rule, and is a share of the outputs whose rounding is in it.
  double miss_over(const Vector& shifts) {
    if (norm(shifts) == 0) return 0;
    if (!differences_.is_coarse())
      return dot(shifts, gradient_) - dot(line_.weights, differences_.central(shifts));
    const Vector back = scaled(shifts, -1);
    const auto [ahead, ahead_gradient] = function_.value_and_gradient(shifts, line_.weights);
    const auto [behind, behind_gradient] = function_.value_and_gradient(back, line_.weights);
    const Vector travel = minus(function_.rounded(shifts), function_.rounded(back));
    const Vector change = minus(ahead, behind);
    const double formula =
        (dot(travel, behind_gradient) + 4 * dot(travel, gradient_) + dot(travel, ahead_gradient)) /
        6;
    const double miss = formula - dot(line_.weights, change);
    const double size = norm(weighted(change, ahead, /*by_sign=*/true)) + typical_output_ + DBL_MIN;
    return std::isfinite(miss) ? miss / size : 0;
  }

  // Follows the disagreement down to one element of the input, and returns that.
  size_t zoom(const Vector& shifts, double scale) {
    if (wrong && wrong->entry) return range_.begin;
    const bool is_coarse = differences_.is_coarse();
    const size_t parts =
        is_coarse ? std::clamp<size_t>(kPartsOfAll / function_.inputs().size(), 2, kMostParts) : 2;
    const auto miss_in = [&](Range range) {
      return miss_over(scaled(restricted(shifts, range), scale));
    };
    Range range = range_;
    for (size_t judged = range.size(); range.size() > 1;) {
      range = worst_part(range, parts, miss_in);
      if (!is_coarse || range.size() == 1 || range.size() * kMostParts / 2 > judged) continue;
      judge({line_.weights, restricted(shifts, range)});
      judged = range.size();
    }
    if (shifts[range.begin] == 0) return range.begin;
    judge_column(range.begin, line_.weights);
    return range.begin;
  }

  Shared& shared_;
  Derivative& function_;
  FiniteDifferences& differences_;
  Range range_;
  Line line_;
  Vector gradient_;
  double typical_output_;
};

// Each of the tied elements may have a gradient that is right by some convention, and their sum
// not.
std::optional<WrongSlope> find_wrong_tie(InputSearch::Shared& shared) {
  for (const Line& line : lines_along_ties(shared.function, shared.line)) {
    if (!std::isfinite(dot(line.shifts, shared.gradient))) continue;
    const double usual = typical_of(shared.gradient).value_or(1) * norm(line.shifts);
    const Slope slope =
        shared.differences.judge(line, shared.differences.tolerance() * usual, usual);
    if (slope.verdict == Slope::Verdict::Wrong)
      return WrongSlope{line, slope, {}, /*is_of_ties=*/true};
  }
  return std::nullopt;
}

}  // namespace

Result examine(Derivative& function, JacobianMode mode, uint64_t seed,
               std::optional<Evidence>& evidence) {
  const bool is_whole = mode == JacobianMode::Whole &&
                        function.input_size() * function.output_size() <= kMostEntriesOfWhole;
  Result result{.permutations = 1, .exhaustive = is_whole};
  if (function.input_size() == 0 || function.output_size() == 0) return result;

  InputSearch::Shared shared{function, FiniteDifferences(function), {}};
  shared.line = random_line(function, shared.differences, seed);
  if (norm(shared.line.weights) == 0)
    return verdict_because(Verdict::Inconclusive, "no output is finite");
  shared.gradient = function.gradient(shared.line.weights);

  const auto report = [&](const Part& input, const WrongSlope& wrong) {
    result.findings.push_back(diagnose(function, shared.differences, input, wrong));
    if (!evidence) evidence = evidence_of(function, wrong);
  };
  bool is_conclusive = true;
  for (const Part& output : function.outputs()) {
    if (output.size == 0 || norm(restricted(shared.line.weights, range_of(output))) > 0) continue;
    is_conclusive = false;
    result.reason = output.name + " has no finite value";
  }
  for (const Part& input : function.inputs()) {
    if (input.size == 0) continue;
    InputSearch search(shared, input);
    search.run(is_whole);
    result.resolution = std::max(result.resolution, search.resolution);
    if (search.wrong) report(input, *search.wrong);
    if (search.has_settled && (!search.is_partial || !result.reason.empty())) continue;
    is_conclusive = is_conclusive && search.has_settled;
    result.reason = absl::StrCat(
        "finite differences do not settle at ", search.has_settled ? "part of " : "", input.name,
        ": the function has a kink, a jump or noise there, or too little precision");
  }
  if (result.findings.empty() && !result.reason.empty() && function.order() == 1 &&
      is_users(function.subject().name())) {
    if (const std::optional<WrongSlope> wrong = find_wrong_tie(shared))
      report(Derivative::part_of(function.inputs(), first_used(wrong->line.shifts)), *wrong);
  }
  if (!result.findings.empty()) {
    return {.verdict = Verdict::Violation,
            .permutations = 1,
            .exhaustive = is_whole,
            .findings = std::move(result.findings)};
  }
  if (!is_conclusive) result.verdict = Verdict::Inconclusive;
  return result;
}

}  // namespace cct
