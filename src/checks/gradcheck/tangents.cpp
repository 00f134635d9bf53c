#include "checks/gradcheck/tangents.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "base/graph.h"
#include "base/torch_errors.h"
#include "checks/experiment/forensics.h"
#include "checks/gradcheck/diagnosis.h"
#include "checks/gradcheck/projection.h"
#include "checks/gradcheck/uses.h"
#include "compare/policy.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct {
namespace {

// Notices a user's operator that takes a tangent and returns none, as one whose autograd is
// registered from Python does. Nobody can mend that, and `forward_ad` says that it does not apply.
class DroppedTangents final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const auto has_tangent = [](const at::Tensor& tensor) { return tensor._fw_grad(0).defined(); };
    const bool takes_one =
        is_users(op.operator_name().name) && any_tensor(arguments_of(op, stack), has_tangent);
    proceed();
    seen = seen || (takes_one && !any_tensor(results_of(op, stack), has_tangent));
  }

  bool seen = false;
};

class TangentExamination {
 public:
  TangentExamination(Derivative& function, uint64_t seed)
      : function_(function),
        differences_(function),
        projection_(random_line(function, differences_, seed)) {}

  void run(Ledger& ledger) {
    DroppedTangents dropped;
    const auto with_every_tangent = [&] {
      const ObserverScope scope(dropped);
      function_.tangent(projection_.shifts);
    };
    if (throw_in(with_every_tangent) || dropped.seen) return;
    gradient_ = function_.gradient(projection_.weights);
    for (const Derivative::Part& input : function_.inputs()) {
      const std::optional<Throw> thrown = throw_in([&] { examine(input, ledger); });
      if (!thrown || says(thrown->message, TorchError::NoSuchDerivative)) continue;
      ledger.add(
          located({.rule = kGradientSubset,
                   .message = absl::StrCat("When only ", input.name,
                                           " has a tangent, forward AD throws: ", thrown->message),
                   .at = input.name,
                   .phase = "forward_ad",
                   .fix = advice("gradient_subset/tangent")},
                  thrown->site));
    }
  }

 private:
  // The backward agrees with finite differences, and has none of their error. So it leads to the
  // entry at fault, and they say whether that has one right value.
  void examine(const Derivative::Part& input, Ledger& ledger) {
    const Range whole = range_of(input);
    const double size = norm(weighted(restricted(projection_.shifts, whole), gradient_));
    const double miss = input.size == 0 ? 0 : disagreement(whole);
    if (!std::isfinite(dot(restricted(projection_.shifts, whole), gradient_)) ||
        std::abs(miss) <= differences_.term_tolerance() * size) {
      return;
    }

    const size_t element = bisect(whole, [&](Range range) { return disagreement(range); });
    const Vector column = scaled(
        function_.tangent(unit(function_.input_size(), element, kRowWeight)), 1 / kRowWeight);
    const size_t output = bisect({0, column.size()}, [&](Range range) {
      const Vector part = restricted(projection_.weights, range);
      return norm(part) == 0 ? 0 : function_.gradient(part)[element] - dot(part, column);
    });
    const double step = differences_.step(element);
    const double usual = typical_of(gradient_).value_or(1) * step;
    const Slope slope = differences_.judge(
        {unit(column.size(), output), unit(function_.input_size(), element, step)},
        differences_.term_tolerance() * usual, usual);
    if (slope.verdict != Slope::Verdict::Agrees ||
        std::abs(column[output] * step - slope.numeric) <= policy::kMargin * slope.limit ||
        !differences_.is_repeatable(unit(column.size(), output))) {
      return;
    }
    ledger.add(finding_for(input, {element, output, column[output] + 0, slope.numeric / step + 0}));
  }

  double disagreement(Range range) {
    const Vector shifts = restricted(projection_.shifts, range);
    return dot(shifts, gradient_) - dot(projection_.weights, function_.tangent(shifts));
  }

  Finding finding_for(const Derivative::Part& input, const JacobianEntry& entry) {
    const at::Tensor output = function_.output_tensor(entry.output);
    return {.rule = kTangentMismatch,
            .message = absl::StrFormat(
                "The derivative of %s by %s is %.8g by forward AD, and %.8g by finite differences.",
                function_.output_name(entry.output), function_.input_name(entry.input),
                entry.formula, entry.numeric),
            .at = input.name,
            .phase = "forward_ad",
            .node = output.grad_fn() ? node_name(*output.grad_fn()) : "",
            .fix = entry.formula == 0        ? advice("tangent_mismatch/zero", input.name)
                   : input.like.is_complex() ? advice("tangent_mismatch/complex", input.name)
                                             : advice("tangent_mismatch", input.name)};
  }

  Derivative& function_;
  FiniteDifferences differences_;
  Line projection_;
  Vector gradient_;  // For the projection's weights.
};

}  // namespace

void examine_tangents(Derivative& function, uint64_t seed, Ledger& ledger) {
  TangentExamination(function, seed).run(ledger);
}

}  // namespace cct
