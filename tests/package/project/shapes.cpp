#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

template <bool InPlace>
struct Cube : torch::autograd::Function<Cube<InPlace>> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    context->save_for_backward({x});
    return x.pow(3);
  }

  static variable_list backward(AutogradContext* context, variable_list grads) {
    const at::Tensor slope = context->get_saved_variables()[0].square().mul(3);
    // In place, this writes a wrapped gradient into a plain slope.
    return {InPlace ? slope.mul_(grads[0]) : slope.mul(grads[0])};
  }
};

template <bool InPlace>
at::Tensor cube(const at::Tensor& x) {
  return Cube<InPlace>::apply(x);
}

}  // namespace

TORCH_LIBRARY(shapes, library) {
  library.def("cube(Tensor x) -> Tensor", cube<false>);
  library.def("cube_in_place(Tensor x) -> Tensor", cube<true>);
}
