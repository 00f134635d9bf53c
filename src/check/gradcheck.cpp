// Compares backward formulas with finite differences, in double precision.
#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <cct/check.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "check/conditions.h"
#include "check/derivative.h"
#include "core/checks.h"
#include "core/settings.h"

namespace cct {
namespace {

constexpr std::string_view kRule = "gradient_mismatch";
constexpr double kStep = 1e-6;
constexpr Tolerance kTolerance{.rtol = 1e-3, .atol = 1e-5};
// A Jacobian with more entries than this is checked by projection even in full mode.
constexpr int64_t kLargestJacobian = 250'000;

at::Tensor unit(int64_t size, int64_t element) {
  at::Tensor vector = at::zeros({size}, at::kDouble);
  vector.mutable_data_ptr<double>()[element] = 1;
  return vector;
}

at::Tensor central_difference(Derivative& function, const at::Tensor& direction, double step) {
  return (function.value(direction * step) - function.value(direction * -step)) / (2 * step);
}

bool is_close(double formula, double numeric) {
  return std::abs(formula - numeric) <= kTolerance.atol + kTolerance.rtol * std::abs(numeric);
}

// One entry of the Jacobian.
struct Disagreement {
  int64_t input = 0;
  int64_t output = 0;
  double formula = 0;
  double numeric = 0;
};

// Checks one order of derivative.
class Examination {
 public:
  Examination(PlainRun& plain, bool fast)
      : function_(plain),
        phase_(plain.steps().back().phase),
        random_(derive_seed(plain.seed(), "gradcheck")),
        projects_(fast || function_.input_size() * function_.output_size() > kLargestJacobian) {}

  Result run() {
    Result result{.permutations = 1, .exhaustive = !projects_};
    if (function_.input_size() == 0 || function_.output_size() == 0) return result;
    for (const Derivative::Part& input : function_.inputs()) {
      const auto [begin, end] = projects_ ? suspect_in(input) : range_of(input);
      const std::vector<Disagreement> found = compare_columns(begin, end);
      if (!found.empty()) result.findings.push_back(describe(input, found));
    }
    if (!result.findings.empty()) {
      result.verdict = Verdict::Violation;
    } else if (!doubt_.empty()) {
      result.verdict = Verdict::Inconclusive;
      result.reason = doubt_;
    }
    return result;
  }

 private:
  using Range = std::pair<int64_t, int64_t>;

  static Range range_of(const Derivative::Part& part) {
    return {part.begin, part.begin + part.size};
  }

  // Projects the Jacobian on random vectors. If that disagrees, bisects to the element most at
  // fault. The test is far tighter than the tolerance, since one element's error is diluted in it.
  Range suspect_in(const Derivative::Part& input) {
    constexpr double kSuspicious = 1e-7;
    const at::Tensor weights = random_.direction(at::empty({function_.output_size()}, at::kDouble));
    const at::Tensor gradient = function_.gradient(weights);
    const at::Tensor steps = random_.direction(gradient);
    const auto error = [&](Range range) {
      at::Tensor direction = at::zeros_like(steps);
      direction.slice(0, range.first, range.second) = steps.slice(0, range.first, range.second);
      const at::Tensor formula = (gradient * direction).slice(0, range.first, range.second).sum();
      const at::Tensor numeric = central_difference(function_, direction, kStep).dot(weights);
      const auto difference = (formula - numeric).abs().item<double>();
      return std::isnan(difference) ? INFINITY : difference;
    };
    Range range = range_of(input);
    if (input.size == 0 || error(range) <= kSuspicious) return {0, 0};
    while (range.second - range.first > 1) {
      const int64_t middle = std::midpoint(range.first, range.second);
      const Range left = {range.first, middle};
      const Range right = {middle, range.second};
      range = error(left) >= error(right) ? left : right;
    }
    return range;
  }

  // The formula's Jacobian, by one backward for each output element. Projection keeps only the
  // columns asked for, and full mode keeps it all for the next input.
  at::Tensor formula_columns(int64_t begin, int64_t end) {
    if (jacobian_.defined()) return jacobian_.slice(1, begin, end);
    Tensors rows;
    for (int64_t row = 0; row < function_.output_size(); ++row) {
      const at::Tensor gradient = function_.gradient(unit(function_.output_size(), row));
      rows.push_back(projects_ ? gradient.slice(0, begin, end).clone() : gradient);
    }
    if (projects_) return at::stack(rows);
    jacobian_ = at::stack(rows);
    return jacobian_.slice(1, begin, end);
  }

  std::vector<Disagreement> compare_columns(int64_t begin, int64_t end) {
    if (begin == end) return {};
    const at::Tensor columns = formula_columns(begin, end);
    const auto formula = columns.accessor<double, 2>();
    std::vector<Disagreement> found;
    for (int64_t input = begin; input < end; ++input) {
      const at::Tensor column =
          central_difference(function_, unit(function_.input_size(), input), kStep);
      const auto numeric = column.accessor<double, 1>();
      std::vector<Disagreement> in_column;
      for (int64_t output = 0; output < numeric.size(0); ++output) {
        const Disagreement entry{input, output, formula[output][input - begin], numeric[output]};
        if (!is_close(entry.formula, entry.numeric)) in_column.push_back(entry);
      }
      keep_certain(in_column);
      found.insert(found.end(), in_column.begin(), in_column.end());
    }
    return found;
  }

  // Drops the entries of a column where it is the finite difference that cannot be trusted.
  void keep_certain(std::vector<Disagreement>& column) {
    if (column.empty()) return;
    constexpr double kWideStep = 1e-3;
    const at::Tensor direction = unit(function_.input_size(), column.front().input);
    const at::Tensor right =
        (function_.value(direction * kStep) - function_.value(direction * 0)) / kStep;
    const at::Tensor wide = central_difference(function_, direction, kWideStep);
    std::erase_if(column, [&](const Disagreement& entry) {
      const bool is_smooth = is_close(right[entry.output].item<double>(), entry.numeric);
      if (is_smooth && !is_close(entry.formula, wide[entry.output].item<double>())) return false;
      doubt_ =
          absl::StrCat("finite differences do not settle at ", function_.input_name(entry.input),
                       ": the function has a kink or a jump there, or too little precision");
      return true;
    });
  }

  Finding describe(const Derivative::Part& input, const std::vector<Disagreement>& found) {
    const Disagreement& worst = *std::ranges::max_element(found, {}, [](const Disagreement& entry) {
      return std::isnan(entry.formula) ? INFINITY : std::abs(entry.formula - entry.numeric);
    });
    return {
        .rule = std::string(kRule),
        .message = absl::StrFormat(
            "The derivative of %s by %s is %.8g by the formula, and %.8g by finite differences.",
            function_.output_name(worst.output), function_.input_name(worst.input), worst.formula,
            worst.numeric),
        .at = input.name,
        .phase = phase_,
        .node = function_.node_of(worst.output),
        .notes = {{absl::StrFormat(
            "%d of the %d derivatives compared for %s disagree.", found.size(),
            (projects_ ? 1 : input.size) * function_.output_size(), input.name)}},
        .fix = diagnose(input, found)};
  }

  static std::string diagnose(const Derivative::Part& input,
                              const std::vector<Disagreement>& found) {
    const double ratio = found.front().formula / found.front().numeric;
    const bool is_scaled = std::ranges::all_of(found, [&](const Disagreement& entry) {
      return is_close(entry.formula, ratio * entry.numeric);
    });
    if (!is_scaled || !std::isfinite(ratio)) {
      return absl::StrCat("derive the formula for ", input.name, " again.");
    }
    if (ratio == 0) {
      return absl::StrCat("no gradient reaches ", input.name,
                          ". Look for a missing term, a detach or a computation without grad.");
    }
    if (!is_close(ratio, -1)) {
      return absl::StrFormat("the formula is %.4g times too large. Check its constants.", ratio);
    }
    return input.like.is_complex() ? "the sign is wrong. A complex formula multiplies by the "
                                     "conjugate of the derivative."
                                   : "the sign is wrong.";
  }

  Derivative function_;
  std::string phase_;
  Random random_;
  bool projects_;
  at::Tensor jacobian_;
  std::string doubt_;
};

// In double precision, and with no two elements at one address, so that each can be shifted alone.
at::Tensor shiftable(const at::Tensor& tensor) {
  at::Tensor wide = to_double(tensor);
  if (!wide.requires_grad() || wide.layout() != at::kStrided) return wide;
  const at::Tensor whole =
      at::arange(static_cast<int64_t>(wide.storage().nbytes() / wide.itemsize()));
  const at::Tensor addresses =
      whole.as_strided(wide.sizes(), wide.strides(), wide.storage_offset());
  if (std::get<0>(at::_unique(addresses)).numel() == wide.numel()) return wide;
  return wide.detach().clone(at::MemoryFormat::Contiguous).requires_grad_();
}

Result examine(ExperimentKind kind, const Subject& subject, const Sample& sample,
               const Options& options) {
  PlainRun plain(kind, subject, sample, options.seed, shiftable);
  if (const std::optional<Result>& failure = plain.failure()) return *failure;
  for (const Slot& slot : plain.steps()[1].slots) {
    if (c10::toRealValueType(slot.tensor.scalar_type()) != at::kDouble) {
      return verdict_because(Verdict::NotApplicable, "an output is not in double precision");
    }
  }
  return Examination(plain, setting(options, "gradcheck") == "fast").run();
}

class Gradcheck final : public Check {
 public:
  std::string name() const override { return "gradcheck"; }
  bool needs_gradients() const override { return true; }

  std::vector<Flag> flags() const override {
    return {
        {"gradcheck", "MODE", "full (the default) compares whole Jacobians, fast projects them"},
        {"gradcheck-order", "N", "The highest derivative to compare: 1, or 2 (the default)"}};
  }

  std::vector<Rule> rules() const override {
    return {{std::string(kRule), "A backward formula disagrees with finite differences"}};
  }

  void validate(const Options& options) const override {
    const std::string mode = setting(options, "gradcheck", "full");
    TORCH_CHECK(mode == "full" || mode == "fast", "--gradcheck is full or fast, not '", mode, "'");
    const std::string order = setting(options, "gradcheck-order", "2");
    TORCH_CHECK(order == "1" || order == "2", "--gradcheck-order is 1 or 2, not '", order, "'");
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    if (!sample.nonsmooth.empty()) {
      return verdict_because(Verdict::NotApplicable,
                             "not differentiable here: " + sample.nonsmooth);
    }
    const StandardConditions conditions;
    Sample wide = to_double(subject, sample);
    wide.args = map_tensors(wide.args, shiftable);
    Result first = examine(ExperimentKind::Backward, subject, wide, options);
    if (first.verdict == Verdict::Error) {
      return PlainRun(ExperimentKind::Backward, subject, sample, options.seed)
          .failure()
          .value_or(
              verdict_because(Verdict::NotApplicable, "in double precision, " + first.reason));
    }
    if (first.verdict != Verdict::Pass || setting(options, "gradcheck-order") == "1") return first;

    Result second = examine(ExperimentKind::DoubleBackward, subject, wide, options);
    if (second.verdict == Verdict::NotApplicable) {
      first.reason = "only the first order was compared: " + second.reason;
      return first;
    }
    second.exhaustive = second.exhaustive && first.exhaustive;
    return second;
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<Gradcheck>());

}  // namespace
}  // namespace cct
