#include "checks/reference/unsteady.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"

namespace cct {
namespace {

constexpr int kNudgedRuns = 8;  // Each has an even chance to cross a kink that is so near.
constexpr double kUlps = 8;
// Shares of a tensor's largest magnitude.
constexpr double kMostExcused = 0.1;
constexpr double kHarmless = 1e-3;
// How far an error's ulps may differ between the two precisions. Networks show a factor of 4.
constexpr double kUlpsFactor = 16;

double largest(const at::Tensor& tensor) {
  return tensor.numel() == 0 ? 0 : magnitudes_of(tensor).max().item<double>();
}

// Infinite unless NaNs and infinities are in the same places.
double farthest(const at::Tensor& a, const at::Tensor& b) {
  if (!a.defined() || a.sizes() != b.sizes()) return INFINITY;
  const at::Tensor x = as_doubles(a);
  const at::Tensor y = as_doubles(b);
  const at::Tensor is_same = x.eq(y) | (x.isnan() & y.isnan());
  return (x - y).abs().masked_fill(is_same, 0).nan_to_num(INFINITY, INFINITY).max().item<double>();
}

at::Tensor nudged(const at::Tensor& tensor, Random& random) {
  if (!is_dense(tensor) || !is_inexact(tensor)) return tensor;
  const double most = kUlps * epsilon(tensor.scalar_type());
  const at::Tensor copy = copy_tensors(tensor).front();
  const at::Tensor all = whole_storage_of(copy);
  all.mul_(1 + random.tensor(all.sizes(), at::kDouble, {-most, most}).to(all.options()));
  return copy.set_requires_grad(tensor.requires_grad());
}

// The reference's gradients at points that rounding cannot tell from its own.
class Neighbours {
 public:
  explicit Neighbours(const Execution& reference) : reference_(&reference) {}

  double movement_of(const NamedTensor& gradient) {
    while (runs_.size() < kNudgedRuns) runs_.push_back(run(runs_.size()));
    double movement = 0;
    for (const NamedTensors& gradients : runs_) {
      const double moved = farthest(find_tensor(gradients, gradient.name), gradient.tensor);
      if (std::isfinite(moved)) movement = std::max(movement, moved);
    }
    return movement;
  }

 private:
  NamedTensors run(uint64_t seed) const try {
    Random random(seed);
    Execution::Setup setup = reference_->setup();
    setup.change_state = [&random](const at::Tensor& tensor) { return nudged(tensor, random); };
    Sample sample = reference_->sample();
    sample.args = map_tensors(sample.args, setup.change_state);
    Execution execution(reference_->subject(), sample, std::move(setup));
    return observe(execution).gradients;
  } catch (const std::exception&) {
    return {};
  }

  const Execution* reference_;
  std::vector<NamedTensors> runs_;
};

enum class Explanation : uint8_t {
  Rounding,
  LikelyRounding,  // But it is so far off that a fault could hide in it.
  Unknown,
  Fault,
};

// A tensor of the candidate's whose values are beyond the tolerance.
struct Suspect {
  NamedTensor* actual;
  at::Tensor expected;
  Explanation explanation;
};

Explanation explain_error(double error, const at::Tensor& expected, bool is_doubted,
                          double movement, double largest_gradient) {
  const double size = largest(expected);
  const bool is_residue = movement >= size / 2;
  const double most_residue = std::sqrt(epsilon(expected.scalar_type())) / 4 * largest_gradient;
  if (is_residue && error <= most_residue) return Explanation::Rounding;
  if (error <= kMostExcused * size && (is_doubted || error <= 2 * movement)) {
    return error <= kHarmless * size ? Explanation::Rounding : Explanation::LikelyRounding;
  }
  const bool has_wider = epsilon(expected.scalar_type()) > epsilon(at::kDouble);
  const bool is_small = error <= std::max(kMostExcused * size, kHarmless * largest_gradient);
  return has_wider && is_small ? Explanation::Unknown : Explanation::Fault;
}

std::vector<Suspect> find_suspects(Observation& actual, const Observation& expected,
                                   const Execution& reference, Judge& judge) {
  double largest_gradient = 0;
  for (const NamedTensor& each : expected.gradients) {
    largest_gradient = std::max(largest_gradient, largest(each.tensor));
  }
  Neighbours neighbours(reference);
  std::vector<Suspect> suspects;
  const auto find = [&](NamedTensors& found, const NamedTensors& wanted, bool are_gradients) {
    for (NamedTensor& each : found) {
      const at::Tensor right = find_tensor(wanted, each.name);
      if (!is_dense(each.tensor) || !is_dense(right) || !is_inexact(right)) continue;
      const std::optional<Difference> difference = judge.difference(each.name, each.tensor, right);
      if (!difference || difference->rule != "value_mismatch") continue;
      const double movement = are_gradients ? neighbours.movement_of({each.name, right}) : 0;
      suspects.push_back(
          {&each, right,
           explain_error(farthest(each.tensor, right), right, !difference->doubt.empty(), movement,
                         are_gradients ? largest_gradient : 0)});
    }
  };
  find(actual.outputs, expected.outputs, /*are_gradients=*/false);
  find(actual.inputs_after, expected.inputs_after, /*are_gradients=*/false);
  find(actual.gradients, expected.gradients, /*are_gradients=*/true);
  return suspects;
}

bool is_as_many_ulps(const Suspect& suspect, const InDouble& wide) {
  const auto& [name, tensor] = *suspect.actual;
  const at::Tensor right = find_tensor(wide.expected, name);
  if (!right.defined()) return false;
  const double here = farthest(tensor, suspect.expected) / epsilon(tensor.scalar_type());
  const double there = farthest(find_tensor(wide.actual, name), right) / epsilon(at::kDouble);
  return here <= kUlpsFactor * there && there <= kUlpsFactor * here;
}

}  // namespace

Unsteady settle_unsteady(Observation& actual, const Observation& expected,
                         const Execution& reference, Judge& judge, RunInDouble run_in_double) {
  const std::vector<Suspect> suspects = find_suspects(actual, expected, reference, judge);
  const auto any = [&](Explanation explanation) {
    return std::ranges::count(suspects, explanation, &Suspect::explanation) > 0;
  };
  // It costs a compilation, and could not change the verdict of a plain fault.
  const bool needs_double =
      !any(Explanation::Fault) && (any(Explanation::LikelyRounding) || any(Explanation::Unknown));
  const auto name_of = [](const Suspect& suspect) { return suspect.actual->name; };
  const InDouble wide = needs_double ? run_in_double(names_of(suspects, name_of)) : InDouble{};

  Unsteady unsteady;
  for (const Suspect& suspect : suspects) {
    if (suspect.explanation == Explanation::Fault) continue;
    if (suspect.explanation == Explanation::Unknown && !is_as_many_ulps(suspect, wide)) continue;
    unsteady.names.push_back(suspect.actual->name);
    suspect.actual->tensor = suspect.expected.detach().clone();
  }
  for (Finding finding : wide.findings) {
    if (!contains(unsteady.names, finding.at)) continue;
    finding.notes.push_back(
        {"This is in double precision, since rounding could explain it otherwise."});
    unsteady.hidden.push_back(std::move(finding));
  }
  return unsteady;
}

}  // namespace cct
