"""When std is 0, the derivative of its backward by the incoming gradient is NaN."""

import torch

x = torch.ones(1, requires_grad=True)
grad_output = torch.ones((), requires_grad=True)
(grad,) = torch.autograd.grad(x.std(correction=0), x, grad_output, create_graph=True)
(got,) = torch.autograd.grad(grad, grad_output)
assert got == 0, f"{got} should be 0, since the std of one element is always 0"
