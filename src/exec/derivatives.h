#pragma once

#include <c10/util/FunctionRef.h>

#include "base/random.h"

// Every derivative that cct takes is taken here. But for `last_vjp`, the graph is kept for another.
namespace cct {

// Keeps a device's backward off autograd's own threads, which have no router and no observers.
class BackwardOnThisThread {
 public:
  BackwardOnThisThread();
  BackwardOnThisThread(const BackwardOnThisThread&) = delete;
  BackwardOnThisThread& operator=(const BackwardOnThisThread&) = delete;
  ~BackwardOnThisThread();

 private:
  bool was_threaded_;
};

// The gradient that comes back through the output at this place.
using Cotangent = c10::function_ref<at::Tensor(size_t output)>;

inline bool requires_grad(const at::Tensor& tensor) {
  return tensor.defined() && tensor.requires_grad();
}

// Whether a call on this thread would be recorded for a backward.
bool autograd_is_on();

// A copy of the output whose backward passes an undefined gradient on.
at::Tensor with_undefined_gradient(const at::Tensor& output);

// The gradient of each leaf, which is undefined if none reaches it or if the leaf is. Outputs that
// require no grad are left out, and get no cotangent.
Tensors vjp(c10::ArrayRef<at::Tensor> outputs, c10::ArrayRef<at::Tensor> leaves,
            Cotangent cotangent, bool create_graph = false);

// The same, freeing the graph. A compiled backward may then reuse the memory of what it saved.
Tensors last_vjp(c10::ArrayRef<at::Tensor> outputs, c10::ArrayRef<at::Tensor> leaves,
                 Cotangent cotangent);

// The same into each leaf's `.grad`, as training does. Every output must require grad.
void accumulate_vjp(const Tensors& outputs, const Tensors& cotangents);

// What `function` returns, and the tangent of each of those. A primal whose tangent is undefined is
// a constant.
std::pair<Tensors, Tensors> jvp(c10::function_ref<Tensors(Tensors)> function, Tensors primals,
                                c10::ArrayRef<at::Tensor> tangents);

// A random tangent that lies in memory as its primal does. Autograd would copy any other.
at::Tensor tangent_for(const at::Tensor& primal, Random& random);

}  // namespace cct
