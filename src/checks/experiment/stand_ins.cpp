#include "checks/experiment/stand_ins.h"

#include <ATen/ATen.h>

#include "exec/derivatives.h"
#include "intercept/arguments.h"
#include "subject/operators.h"

namespace cct {
namespace {

Tensors tensors_among(const Stack& values) {
  Tensors tensors;
  map_tensors(values, [&](const at::Tensor& tensor) { return tensors.emplace_back(tensor); });
  return tensors;
}

// Weights that follow no pattern of a tensor's, and that draw no random number.
at::Tensor weights_like(const at::Tensor& tensor, c10::ScalarType dtype) {
  return at::arange(1, tensor.numel() + 1, tensor.options().dtype(at::kFloat).requires_grad(false))
      .sin()
      .view(tensor.sizes())
      .to(c10::toRealValueType(dtype));
}

c10::ScalarType dtype_to_compute_in(const at::Tensor& tensor) {
  return is_inexact(tensor) ? widened(tensor.scalar_type(), at::kFloat) : at::kFloat;
}

// A number that is zero on the recorded arguments, and between -1 and 1 on any others.
at::Tensor distance_from(const Tensors& recorded, const Tensors& given) {
  at::Tensor sum;
  for (size_t i = 0; i < given.size(); ++i) {
    const c10::ScalarType dtype = dtype_to_compute_in(given[i]);
    at::Tensor moved = given[i].to(dtype) - recorded[i].detach().to(dtype);
    if (moved.is_complex()) moved = at::real(moved) + at::imag(moved) * 0.5;
    const double length = std::sqrt(static_cast<double>(recorded[i].numel()) + 1);
    const at::Tensor term = (moved.nan_to_num() * weights_like(recorded[i], dtype)).sum() / length;
    sum = sum.defined() ? sum + term : term;
  }
  return sum.defined() ? sum.sin() : sum;
}

// Within half of its size, so that it keeps its sign.
at::Tensor moved_by(const at::Tensor& distance, const at::Tensor& result, c10::ScalarType dtype) {
  const at::Tensor values = result.detach().to(widened(dtype, at::kFloat));
  const at::Tensor sizes = values.abs().nan_to_num(0, 0, 0);
  const at::Tensor reach = at::where(sizes.sum() > 0, sizes, 1) * 0.5;
  return (values + reach * weights_like(result, values.scalar_type()) * distance).to(dtype);
}

Stack answer(const AtenCall& recorded, const Stack& args) {
  const Tensors given = tensors_among(args);
  const Tensors before = tensors_among(recorded.args);
  const at::Tensor distance = distance_from(before, given);
  const c10::ScalarType now = main_dtype({.args = args});
  const bool is_widened = now != main_dtype({.args = recorded.args});
  const bool was_differentiated = std::ranges::any_of(before, requires_grad);
  return map_tensors(recorded.results, [&](const at::Tensor& result) {
    if (!is_inexact(result)) return result.clone();
    const c10::ScalarType dtype = is_widened
                                      ? widened(result.scalar_type(), c10::toRealValueType(now))
                                      : result.scalar_type();
    const bool is_constant = !distance.defined() || (was_differentiated && !result.requires_grad());
    return is_constant ? result.detach().to(dtype, /*non_blocking=*/false, /*copy=*/true)
                       : moved_by(distance, result, dtype);
  });
}

}  // namespace

bool StandIns::can_replace(const AtenCall& call) {
  const std::vector<c10::Argument>& formals = call.op.schema().arguments();
  const bool writes_its_result = call.results.size() == 1 && call.results[0].isTensor() &&
                                 !formals.empty() && is_written(formals[0]);
  return (!call.op.schema().is_mutable() || writes_its_result) &&
         std::ranges::all_of(tensors_among(call.args), is_dense) &&
         std::ranges::all_of(tensors_among(call.results), is_dense);
}

void StandIns::begin_forward() {
  OutermostCalls::begin_forward();
  rewind();
}

void StandIns::begin_backward() {
  OutermostCalls::begin_backward();
  rewind();
}

void StandIns::rewind() {
  for (auto& [signature, alike] : by_signature_) alike.answered = 0;
}

void StandIns::on_outermost(AtenCall call, Stack& stack, c10::function_ref<void()> proceed) {
  const auto found = by_signature_.find(call.signature);
  if (found == by_signature_.end()) return proceed();
  auto& [calls, answered] = found->second;
  const Stack args = torch::jit::pop(stack, call.op.schema().arguments().size());
  Stack results = answer(*calls[std::min(answered++, calls.size() - 1)], args);
  if (call.op.schema().is_mutable()) results[0] = args[0].toTensor().copy_(results[0].toTensor());
  std::ranges::move(results, std::back_inserter(stack));
}

}  // namespace cct
