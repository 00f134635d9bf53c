#include "checks/compliance/dropped_tangent.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/python.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/policy.h"
#include "subject/operators.h"

namespace cct {
namespace {

// Sums the products of pairs of tensors, as vectors of reals.
struct InnerProduct {
  void add(const at::Tensor& a, const at::Tensor& b) {
    if (!a.defined() || !b.defined()) return;
    const at::Tensor terms = as_doubles(a).conj() * as_doubles(b);
    sum += terms.sum().item<c10::complex<double>>().real();
    unit = std::max(unit, Format(a.scalar_type()).unit);
    size += terms.abs().sum().item<double>();
  }

  double sum = 0;
  double size = 0;
  double unit = 0;
};

// Both modes give w·Jt, for the tangents t and the grad_outputs w, unless one leaves a path out.
bool disagrees_with_backward(const Baseline& forward, c10::ArrayRef<at::Tensor> tangents) {
  const Baseline reverse(ExperimentKind::Backward, forward.subject(), forward.sample(),
                         forward.execution().setup());
  if (reverse.failure()) {
    return reverse.obstacle() && reverse.obstacle()->kind == Obstacle::Kind::NoAutogradKernel;
  }
  InnerProduct by_tangents;
  const Step& backward = reverse.steps()[1];
  for (size_t i = 0; i < backward.slots.size(); ++i) {
    by_tangents.add(backward.slots[i].tensor, tangents[backward.gradient_of[i]]);
  }
  InnerProduct by_gradients;
  const Step& dual = forward.steps()[0];
  const Tensors& gradients = reverse.results(1);
  for (size_t i = 0; i < gradients.size(); ++i) {
    by_gradients.add(gradients[i], dual.slots[dual.slots.size() - gradients.size() + i].tensor);
  }
  const double share =
      std::max(policy::kSlopeTolerance,
               policy::kElementUnits * std::max(by_tangents.unit, by_gradients.unit));
  const double residue = policy::kElementUnits * policy::kScaleOfZero * by_tangents.unit;
  return std::abs(by_tangents.sum - by_gradients.sum) >
         share * (by_tangents.size + by_gradients.size) + (by_tangents.size > 0 ? residue : 0);
}

}  // namespace

std::string why_tangent_is_dropped(const Baseline& forward) {
  // The outputs and then the inputs, and after those the tangent of each.
  const c10::ArrayRef<at::Tensor> results = forward.results(0);
  const c10::ArrayRef<at::Tensor> tangents = results.slice(results.size() / 2);
  const std::vector<Slot>& inputs = forward.execution().slots();
  const size_t outputs = tangents.size() - inputs.size();
  bool has_tangent = false;
  for (size_t i = 0; i < tangents.size(); ++i) {
    has_tangent |= tangents[i].defined() && (i < outputs || inputs[i - outputs].written);
  }
  if (!has_tangent) {
    return has_python_kernel(forward.subject().name(), "Autograd*")
               ? "torch.library.register_autograd has no forward AD, and drops the tangents"
               : "no output has a tangent";
  }
  // LibTorch's own operators throw where they have no formula.
  if (!is_users(forward.subject().name()) || !disagrees_with_backward(forward, tangents)) return "";
  return "the tangent disagrees with the backward, as when an operator inside drops its part";
}

}  // namespace cct
