#include "exec/derivatives.h"

#include <ATen/ATen.h>
#include <absl/cleanup/cleanup.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/functions/basic_ops.h>

#include "base/graph.h"
#include "base/python.h"
#include "subject/slots.h"

namespace cct {
namespace {

bool has_reentrant_checkpoint(const Tensors& roots) {
  return python() != nullptr && std::ranges::any_of(nodes_behind(roots), [](const auto* node) {
           return dynamic_cast<const torch::autograd::TraceableFunction*>(node) == nullptr &&
                  node->name() == "CheckpointFunctionBackward";
         });
}

// That runs a backward of its own, which reaches the leaves only by way of their `.grad`.
Tensors grad_by_accumulating(const Tensors& roots, const Tensors& variables,
                             const Tensors& cotangents, bool create_graph) {
  if (create_graph)
    throw PythonError("reentrant checkpointing does not support a second derivative", {},
                      /*declared=*/true);
  for (const at::Tensor& variable : variables) variable.retain_grad();
  torch::autograd::backward(roots, cotangents, /*retain_graph=*/true);
  Tensors found;
  for (const at::Tensor& variable : variables)
    found.push_back(std::exchange(variable.mutable_grad(), {}));
  return found;
}

Tensors differentiate(c10::ArrayRef<at::Tensor> outputs, c10::ArrayRef<at::Tensor> leaves,
                      Cotangent cotangent, bool retain_graph, bool create_graph) {
  Tensors roots;
  Tensors cotangents;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!requires_grad(outputs[i])) continue;
    roots.push_back(outputs[i]);
    cotangents.push_back(cotangent(i));
  }
  Tensors variables;
  std::ranges::copy_if(leaves, std::back_inserter(variables), &at::Tensor::defined);
  Tensors gradients(leaves.size());
  if (roots.empty() || variables.empty()) return gradients;
  const BackwardOnThisThread observable;
  // Training leaves autocast before its backward, though cct may have been called within it.
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  Tensors found = through_python([&] {
    if (has_reentrant_checkpoint(roots))
      return grad_by_accumulating(roots, variables, cotangents, create_graph);
    return torch::autograd::grad(roots, variables, cotangents, retain_graph, create_graph,
                                 /*allow_unused=*/true);
  });
  for (size_t i = 0, next = 0; i < leaves.size(); ++i) {
    if (leaves[i].defined()) gradients[i] = std::move(found[next++]);
  }
  return gradients;
}

}  // namespace

BackwardOnThisThread::BackwardOnThisThread()
    : was_threaded_(c10::AutogradState::get_tls_state().get_multithreading_enabled()) {
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
}

BackwardOnThisThread::~BackwardOnThisThread() {
  c10::AutogradState::get_tls_state().set_multithreading_enabled(was_threaded_);
}

bool autograd_is_on() {
  return c10::GradMode::is_enabled() &&
         !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality);
}

at::Tensor with_undefined_gradient(const at::Tensor& output) {
  return torch::autograd::UndefinedGrad().apply({output}).front();
}

Tensors vjp(c10::ArrayRef<at::Tensor> outputs, c10::ArrayRef<at::Tensor> leaves,
            Cotangent cotangent, bool create_graph) {
  return differentiate(outputs, leaves, cotangent, /*retain_graph=*/true, create_graph);
}

Tensors last_vjp(c10::ArrayRef<at::Tensor> outputs, c10::ArrayRef<at::Tensor> leaves,
                 Cotangent cotangent) {
  return differentiate(outputs, leaves, cotangent, /*retain_graph=*/false, /*create_graph=*/false);
}

void accumulate_vjp(const Tensors& outputs, const Tensors& cotangents) {
  const BackwardOnThisThread observable;
  through_python([&] { torch::autograd::backward(outputs, cotangents, /*retain_graph=*/true); });
}

std::pair<Tensors, Tensors> jvp(c10::function_ref<Tensors(Tensors)> function, Tensors primals,
                                c10::ArrayRef<at::Tensor> tangents) {
  const uint64_t level = torch::autograd::forward_ad::enter_dual_level();
  const absl::Cleanup leave = [level] { torch::autograd::forward_ad::exit_dual_level(level); };
  for (size_t i = 0; i < primals.size(); ++i) {
    if (tangents[i].defined()) primals[i]._set_fw_grad(tangents[i], level, /*is_inplace_op=*/false);
  }
  Tensors values = function(std::move(primals));
  Tensors derivatives;
  for (const at::Tensor& value : values) {
    derivatives.push_back(value.defined() ? value._fw_grad(level) : at::Tensor());
  }
  return {std::move(values), std::move(derivatives)};
}

at::Tensor tangent_for(const at::Tensor& primal, Random& random) {
  const at::Tensor whole = whole_storage_of(primal);
  at::Tensor tangent =
      random.direction(whole).as_strided(primal.sizes(), primal.strides(), primal.storage_offset());
  tangent._set_conj(primal.is_conj());
  tangent._set_neg(primal.is_neg());
  return tangent;
}

}  // namespace cct
