#include "checks/compiled/unsteady.h"

#include <ATen/ATen.h>

#include <cmath>

#include "compare/closeness.h"
#include "compare/sizes.h"

namespace cct {
namespace {

constexpr int kNudgedRuns = 8;  // Each has an even chance to cross a kink that is so near.
constexpr double kUlps = 8;
// Shares of a tensor's largest magnitude.
constexpr double kMostExcused = 0.1;
constexpr double kHarmless = 1e-3;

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

}  // namespace

Unsteady settle_unsteady(Observation& actual, const Observation& expected,
                         const Execution& reference, Judge& judge) {
  double largest_gradient = 0;
  for (const NamedTensor& each : expected.gradients) {
    largest_gradient = std::max(largest_gradient, largest(each.tensor));
  }
  Neighbours neighbours(reference);
  Unsteady unsteady;
  const auto settle = [&](NamedTensors& found, const NamedTensors& wanted, bool are_gradients) {
    for (auto& [name, tensor] : found) {
      const at::Tensor right = find_tensor(wanted, name);
      if (!is_dense(tensor) || !is_dense(right) || !is_inexact(right)) continue;
      const std::optional<Difference> difference = judge.difference(name, tensor, right);
      if (!difference || difference->rule != "value_mismatch") continue;

      const double error = farthest(tensor, right);
      const double size = largest(right);
      const double movement = are_gradients ? neighbours.movement_of({name, right}) : 0;
      const bool is_residue =
          are_gradients && movement >= size / 2 &&
          error <= std::sqrt(epsilon(right.scalar_type())) / 4 * largest_gradient;
      const bool is_explained = !difference->doubt.empty() || error <= 2 * movement;
      if (!is_residue && !(is_explained && error <= kMostExcused * size)) continue;
      unsteady.names.push_back(name);
      unsteady.could_hide_a_fault |= !is_residue && error > kHarmless * size;
      tensor = right.detach().clone();
    }
  };
  settle(actual.outputs, expected.outputs, /*are_gradients=*/false);
  settle(actual.inputs_after, expected.inputs_after, /*are_gradients=*/false);
  settle(actual.gradients, expected.gradients, /*are_gradients=*/true);
  return unsteady;
}

}  // namespace cct
