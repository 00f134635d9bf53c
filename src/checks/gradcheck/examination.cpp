#include "checks/gradcheck/examination.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "checks/gradcheck/diagnosis.h"
#include "checks/gradcheck/differences.h"
#include "checks/gradcheck/projection.h"

namespace cct {
namespace {

using Part = Derivative::Part;
using Ends = std::pair<size_t, size_t>;  // Of a `Range`.

// Past these, a suspect's entries are searched and not all compared.
constexpr size_t kMostEntriesOfWhole = 250'000;
constexpr size_t kMostRunsForSuspect = 192;

// How many columns the search of one input tries, when kinks or noise draw it away.
constexpr int kMostSearches = 4;

// The magnitude that a tenth of the terms other than zero stay under.
double small_term(Vector terms) {
  std::erase_if(terms, [](double term) { return term == 0 || !std::isfinite(term); });
  if (terms.empty()) return INFINITY;
  const auto tenth = terms.begin() + std::ssize(terms) / 10;
  std::ranges::nth_element(terms, tenth, {}, [](double term) { return std::abs(term); });
  return std::abs(*tenth);
}

class Examination {
 public:
  Examination(Derivative& function, JacobianMode mode, uint64_t seed)
      : function_(function),
        differences_(function),
        is_whole_(mode == JacobianMode::Whole &&
                  function.input_size() * function.output_size() <= kMostEntriesOfWhole) {
    Projection projection = random_projection(function, differences_, seed);
    weights_ = std::move(projection.weights);
    shifts_ = std::move(projection.shifts);
  }

  Result run() {
    Result result{.permutations = 1, .exhaustive = is_whole_};
    if (function_.input_size() == 0 || function_.output_size() == 0) return result;
    if (std::ranges::count(weights_, 0.0) == std::ssize(weights_)) {
      return {.verdict = Verdict::Inconclusive, .reason = "no output is finite"};
    }
    gradient_ = function_.gradient(weights_);
    bool is_conclusive = true;
    for (const Part& input : function_.inputs()) {
      if (input.size == 0 || (!is_whole_ && projection_agrees(input))) continue;
      const bool is_small = input.size + function_.output_size() <= kMostRunsForSuspect;
      const Tally tally = is_whole_ || is_small ? compare_all(input) : search(input);
      if (!tally.wrong.empty()) {
        result.findings.push_back(
            diagnose(function_, differences_, input, tally.wrong, tally.compared));
      }
      if (!tally.unsettled || (!result.reason.empty() && tally.has_settled)) continue;
      is_conclusive = is_conclusive && tally.has_settled;
      result.reason = absl::StrCat(
          "finite differences do not settle at ", tally.has_settled ? "part of " : "", input.name,
          ": the function has a kink, a jump or noise there, or too little precision");
    }
    if (!result.findings.empty()) {
      result.verdict = Verdict::Violation;
      result.reason.clear();
    } else if (!is_conclusive) {
      result.verdict = Verdict::Inconclusive;
    }
    return result;
  }

 private:
  // What came of the columns of one input.
  struct Tally {
    std::vector<JacobianEntry> wrong{};
    size_t compared = 0;
    bool has_settled = false;
    bool unsettled = false;
  };

  Range all_outputs() const { return {0, function_.output_size()}; }

  // One entry's error is diluted in a projection, so this is far tighter than the tolerance, and
  // goes by the small terms. An output that is zero but for rounding, as the gradient of
  // attention's key bias is, therefore sends every input to the slow search.
  bool projection_agrees(const Part& input) {
    const Range range{input.begin, input.end()};
    const Vector change = differences_.central(restricted(shifts_, range));
    const Vector by_formula = weighted(shifts_, gradient_, range);
    double small = small_term(by_formula);
    for (const Part& output : function_.outputs()) {
      small = std::min(small, small_term(weighted(weights_, change, {output.begin, output.end()})));
    }
    const double error = sum(by_formula) - sum(weighted(weights_, change, all_outputs()));
    return std::isfinite(error) && std::abs(error) <= differences_.tolerance() / 16 * small;
  }

  void judge(const Part& input, std::vector<JacobianEntry> column, Tally& tally) {
    if (column.empty()) return;
    double largest = 0;
    for (const double value : std::span(gradient_).subspan(input.begin, input.size)) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    tally.compared += column.size();
    const double negligible = 1e-4 * differences_.tolerance() * std::min(largest, 1.0);
    const ColumnOutcome outcome = differences_.judge(std::move(column), negligible);
    tally.wrong.insert(tally.wrong.end(), outcome.wrong.begin(), outcome.wrong.end());
    (outcome.settles ? tally.has_settled : tally.unsettled) = true;
  }

  Tally compare_all(const Part& input) {
    for (size_t output = rows_.size(); output < function_.output_size(); ++output) {
      rows_.push_back(weights_[output] == 0 ? Vector() : function_.row(output));
    }
    Tally tally;
    for (size_t i = input.begin; i < input.end(); ++i) {
      std::vector<JacobianEntry> column;
      for (size_t output = 0; output < rows_.size(); ++output) {
        if (!rows_[output].empty()) column.push_back({i, output, rows_[output][i]});
      }
      judge(input, std::move(column), tally);
    }
    return tally;
  }

  double projection_error(Range inputs) {
    const Vector change = differences_.central(restricted(shifts_, inputs));
    return sum(weighted(shifts_, gradient_, inputs)) -
           sum(weighted(weights_, change, all_outputs()));
  }

  // Bisects the projection to the entry that is most at fault, and leaves its column out of the
  // next.
  Tally search(const Part& input) {
    Tally tally;
    std::map<Ends, double> errors;  // Those of the ranges whose shifts are as they were.
    for (int attempt = 0; attempt < kMostSearches && tally.wrong.empty(); ++attempt) {
      if (attempt > 0 && projection_agrees(input)) {
        tally.has_settled = tally.has_settled || std::cmp_greater(input.size, attempt);
        break;
      }
      const size_t i = bisect({input.begin, input.end()}, [&](Range range) {
        const auto [error, is_new] = errors.try_emplace({range.begin, range.end});
        if (is_new) error->second = projection_error(range);
        return error->second;
      });
      judge(input, {worst_entry_of(i)}, tally);
      shifts_[i] = 0;
      std::erase_if(errors,
                    [&](auto& known) { return known.first.first <= i && i < known.first.second; });
    }
    // Kinks may be all that the search met, as among many ties, so some other columns get a turn.
    for (size_t k = 0; k < kMostSearches && tally.unsettled && tally.wrong.empty(); ++k) {
      const size_t i = input.begin + (2 * k + 1) * input.size / (size_t{2} * kMostSearches);
      judge(input, {worst_entry_of(i)}, tally);
    }
    return tally;
  }

  JacobianEntry worst_entry_of(size_t input) {
    const double step = differences_.step(input);
    const Vector change = differences_.central(unit(function_.input_size(), input, step));
    const size_t output = bisect(all_outputs(), [&](Range range) {
      return gradient_through(range)[input] * step - sum(weighted(weights_, change, range));
    });
    return {input, output, function_.row(output)[input]};
  }

  // One backward serves every input, and their searches halve the outputs at the same places.
  const Vector& gradient_through(Range outputs) {
    constexpr size_t kMostNumbersKept = size_t{1} << 22;
    if (gradients_.size() * function_.input_size() > kMostNumbersKept) gradients_.clear();
    Vector& gradient = gradients_[{outputs.begin, outputs.end}];
    if (gradient.empty()) gradient = function_.gradient(restricted(weights_, outputs));
    return gradient;
  }

  Derivative& function_;
  FiniteDifferences differences_;
  bool is_whole_;
  Vector weights_;  // Zero for an output that is not finite.
  Vector shifts_;
  Vector gradient_;  // For `weights_`.
  std::vector<Vector> rows_;
  std::map<Ends, Vector> gradients_;
};

}  // namespace

Result examine(Derivative& function, JacobianMode mode, uint64_t seed) {
  return Examination(function, mode, seed).run();
}

}  // namespace cct
