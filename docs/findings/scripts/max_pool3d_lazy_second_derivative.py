"""On the lazy device, the second derivative through max_pool3d is dropped."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.arange(8.0).reshape(1, 1, 2, 2, 2).to("lazy").requires_grad_()
y = torch.nn.functional.max_pool3d(x, 2).square().sum()
(grad,) = torch.autograd.grad(y, x, create_graph=True)
assert grad.requires_grad, "the gradient has no grad_fn, and should depend on x"
