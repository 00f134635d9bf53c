#include "checks/gradcheck/diagnosis.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/graph.h"
#include "checks/experiment/forensics.h"
#include "checks/gradcheck/projection.h"
#include "exec/filled_memory.h"
#include "intercept/observer.h"
#include "subject/advice.h"
#include "subject/operators.h"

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

Note if_deliberate(const std::string& name) {
  return {absl::StrCat(
      "If that is intended, as with a straight-through estimator, declare it with the option ",
      kSurrogateFlag, "='", name, "'.")};
}

bool reads_unwritten_memory(Derivative& function, const WrongSlope& wrong) {
  const auto formula = [&](FilledMemory::With fill) {
    const FilledMemory memory(fill);
    return std::bit_cast<uint64_t>(dot(wrong.line.shifts, function.gradient(wrong.line.weights)));
  };
  const uint64_t on_junk = formula(FilledMemory::With::Junk);
  return on_junk == formula(FilledMemory::With::Junk) &&
         on_junk != formula(FilledMemory::With::Zeros);
}

std::string advise(Derivative& function, const Derivative::Part& input, const WrongSlope& wrong,
                   double tolerance) {
  const double formula = wrong.slope.formula;
  if (!std::isfinite(formula)) {
    return advice("gradient_mismatch/not_finite");
  }
  if (wrong.is_of_ties) return advice("gradient_mismatch/tie");
  const double of_half =
      dot(wrong.line.shifts, function.gradient(scaled(wrong.line.weights, -0.5)));
  if (std::abs(-2 * of_half - formula) > tolerance * std::abs(formula)) {
    return advice("gradient_mismatch/not_linear");
  }
  const double ratio = formula / wrong.slope.numeric;
  const bool is_scaled = std::ranges::all_of(wrong.disagreeing, [&](const JacobianEntry& entry) {
    return std::abs(entry.formula - ratio * entry.numeric) <= tolerance * std::abs(entry.formula);
  });
  if (!is_scaled || !std::isfinite(ratio) || (!wrong.entry && ratio != 0)) {
    return advice("gradient_mismatch", input.name);
  }
  if (ratio == 0) {
    return function.order() > 1 ? advice("gradient_mismatch/second_order", input.name)
                                : advice("gradient_mismatch/zero", input.name);
  }
  if (std::abs(ratio + 1) > tolerance) {
    return advice("gradient_mismatch/factor", absl::StrFormat("%.4g", ratio));
  }
  return input.like.is_complex() ? advice("gradient_mismatch/conjugate")
                                 : advice("gradient_mismatch/sign");
}

// An argument that is written is given as a copy of its leaf. If it still has that history after
// the call, autograd has not seen the write.
bool is_written_unseen(Derivative& function, size_t output) {
  if (function.order() > 1) return false;
  const auto node = function.output_tensor(output).grad_fn();
  return node && node_name(*node) == "CopyBackwards" &&
         leaf_of(node->next_edge(1).function.get()).defined();
}

std::string describe_line(const Derivative& function, const WrongSlope& wrong) {
  const Vector& shifts = wrong.line.shifts;
  const size_t first = first_used(shifts);
  const size_t last = shifts.size() - 1 - first_used({shifts.rbegin(), shifts.rend()});
  const double length = norm(shifts);
  const std::string name = function.input_name(first);
  std::string motion = first == last ? name + " moves in a random direction"
                                     : absl::StrCat(name, " to ", function.input_name(last),
                                                    " move in a random direction");
  if (wrong.is_of_ties) motion = absl::StrCat(name, " and the other tied elements move together");
  return absl::StrFormat(
      "As %s, a weighted sum of the %s has a slope of %.4g by the formula, and of %.4g by finite "
      "differences, which are good to %.2g.",
      motion, function.order() == 1 ? "outputs" : "gradients", wrong.slope.formula / length,
      wrong.slope.numeric / length, wrong.slope.limit / length);
}

}  // namespace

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
  throw_in([&] { function.row(output); });
  finding.frames = std::move(observer.frames);
}

Finding diagnose(Derivative& function, const FiniteDifferences& differences,
                 const Derivative::Part& input, const WrongSlope& wrong) {
  Finding finding{.rule = std::string(kGradientMismatch),
                  .at = input.name,
                  .phase = function.order() == 1 ? "backward" : "double_backward"};
  const bool is_unwritten = reads_unwritten_memory(function, wrong);
  finding.fix = is_unwritten ? advice("gradient_mismatch/unwritten")
                             : advise(function, input, wrong, differences.tolerance());
  if (function.order() == 1 && !is_unwritten && std::isfinite(wrong.slope.formula) &&
      is_users(function.subject().name())) {
    finding.notes = {if_deliberate(input.name)};
  }
  const size_t suspect = wrong.entry ? wrong.entry->output : first_used(wrong.line.weights);
  if (is_written_unseen(function, suspect)) {
    finding.message =
        absl::StrCat("The forward writes ", input.name,
                     " without telling autograd, so whatever uses it afterwards gets a "
                     "wrong gradient.");
    finding.notes.clear();
    finding.fix = advice("gradient_mismatch/unmarked_write", input.name);
    return finding;
  }
  if (!wrong.entry) {
    finding.message = describe_line(function, wrong);
    locate(finding, function, suspect);
    return finding;
  }

  const JacobianEntry& entry = *wrong.entry;
  finding.message =
      absl::StrFormat("The derivative of %s by %s %s, and %s%.8g by finite differences.",
                      function.output_name(entry.output), function.input_name(entry.input),
                      is_unwritten ? "comes from memory that was never written"
                                   : absl::StrFormat("is %.8g by the formula", entry.formula),
                      is_unwritten ? "is " : "", entry.numeric);
  if (wrong.compared > 0) {
    finding.notes.insert(finding.notes.begin(),
                         {absl::StrFormat("%d of the %d derivatives compared for %s disagree.",
                                          wrong.disagreeing.size(), wrong.compared, input.name)});
  }
  const std::string& output = Derivative::part_of(function.outputs(), entry.output).name;
  if (function.order() == 1 && !function.output_tensor(entry.output).requires_grad()) {
    finding.message =
        absl::StrFormat("%s does not require grad, but it depends on %s, which does. %s", output,
                        input.name, finding.message);
    finding.notes = {if_deliberate(output)};
    finding.fix = advice("gradient_mismatch/detached");
  }
  locate(finding, function, entry.output);
  return finding;
}

}  // namespace cct
