#include "checks/gradcheck/diagnosis.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/graph.h"
#include "checks/experiment/forensics.h"
#include "intercept/observer.h"

namespace cct {
namespace {

// Keeps the stack of the last call that a node's formula makes.
class LastCallIn final : public Observer {
 public:
  explicit LastCallIn(std::string node) : node_(std::move(node)) {}

  void on_call(const c10::OperatorHandle& /*op*/, Stack& /*stack*/,
               c10::function_ref<void()> proceed) override {
    if (current_node_name() != node_) return proceed();
    // The engine makes calls of its own under the node's name, which have no frame to show.
    if (std::vector<Frame> seen = resolve_stack(capture_stack()); !seen.empty()) {
      frames = std::move(seen);
    }
    const Unobserved inside;
    proceed();
  }

  std::vector<Frame> frames;

 private:
  std::string node_;
};

// Names the user's own node if the output has just one behind it, and else the output's.
void locate(Finding& finding, Derivative& function, size_t output) {
  const at::Tensor tensor = function.output_tensor(output);
  std::set<std::string> custom;
  for (const torch::autograd::Node* node : nodes_behind(tensor)) {
    if (is_custom_function(*node)) custom.insert(node_name(*node));
  }
  if (tensor.grad_fn()) finding.node = node_name(*tensor.grad_fn());
  if (custom.empty() && function.order() > 1) {
    // The output is a gradient, and the formula that made it decides its derivative.
    const Site site = where_made([&] { return function.output_tensor(output); });
    if (std::ranges::any_of(site.stack, is_in_users_code)) finding = located(finding, site);
  }
  if (custom.size() != 1) return;
  LastCallIn observer(finding.node = *custom.begin());
  const StackBase base;
  const ObserverScope scope(observer);
  function.row(output);
  finding.frames = std::move(observer.frames);
}

std::string advise(Derivative& function, const Derivative::Part& input,
                   std::span<const JacobianEntry> wrong, double tolerance) {
  if (!std::ranges::all_of(wrong, [](const auto& entry) { return std::isfinite(entry.formula); })) {
    return "look for 0 / 0, or 0 times an infinity, in the formula. at::where does not keep the "
           "branch that it leaves out from making one in the gradient.";
  }
  const JacobianEntry& first = wrong.front();
  const double at_one = function.row(first.output, 1)[first.input];
  if (std::abs(at_one - first.formula) > tolerance * std::abs(first.formula)) {
    return "the formula is not linear in its grad_output. Multiply every term by it, once.";
  }
  const double ratio = first.formula / first.numeric;
  const bool is_scaled = std::ranges::all_of(wrong, [&](const JacobianEntry& entry) {
    return std::abs(entry.formula - ratio * entry.numeric) <= tolerance * std::abs(entry.formula);
  });
  if (!is_scaled || !std::isfinite(ratio)) {
    return absl::StrCat("derive the formula for ", input.name, " again.");
  }
  if (ratio == 0 && function.order() > 1) {
    return absl::StrCat("the backward drops its own derivative by ", input.name,
                        ". Compute it with differentiable operators and no detach, or declare "
                        "that it has none by passing its results through a DelayedError node.");
  }
  if (ratio == 0) {
    return absl::StrCat("no gradient reaches ", input.name,
                        ". Look for a missing term, a detach or a computation without grad. If it "
                        "is meant to get none, refuse one that requires grad.");
  }
  if (std::abs(ratio + 1) > tolerance) {
    return absl::StrFormat("the formula gives %.4g times the derivative. Check its constants.",
                           ratio);
  }
  return input.like.is_complex() ? "the sign is wrong. A complex formula multiplies by the "
                                   "conjugate of the derivative."
                                 : "the sign is wrong.";
}

}  // namespace

Finding diagnose(Derivative& function, FiniteDifferences& differences,
                 const Derivative::Part& input, std::span<const JacobianEntry> wrong,
                 size_t compared) {
  const JacobianEntry& worst = *std::ranges::max_element(wrong, {}, [](const JacobianEntry& entry) {
    return std::isnan(entry.formula) ? INFINITY : std::abs(entry.formula - entry.numeric);
  });
  const bool is_unwritten = differences.reads_unwritten_memory(worst);
  Finding finding{
      .rule = std::string(kGradientMismatch),
      .message =
          absl::StrFormat("The derivative of %s by %s %s, and %s%.8g by finite differences.",
                          function.output_name(worst.output), function.input_name(worst.input),
                          is_unwritten ? "comes from memory that was never written"
                                       : absl::StrFormat("is %.8g by the formula", worst.formula),
                          is_unwritten ? "is " : "", worst.numeric),
      .at = input.name,
      .phase = function.order() == 1 ? "backward" : "double_backward",
      .notes = {{absl::StrFormat("%d of the %d derivatives compared for %s disagree.", wrong.size(),
                                 compared, input.name)}},
      .fix = is_unwritten ? "write every element of the gradient, or make it with zeros and not "
                            "with empty."
                          : advise(function, input, wrong, differences.tolerance())};
  locate(finding, function, worst.output);
  return finding;
}

}  // namespace cct
