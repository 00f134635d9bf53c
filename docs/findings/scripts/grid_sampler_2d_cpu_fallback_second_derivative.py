"""The second derivative through the CPU fallback of grid_sampler_2d is dropped."""

import torch

x = torch.ones(1, 1, 2, 2, requires_grad=True)
y = torch._grid_sampler_2d_cpu_fallback(x, torch.zeros(1, 1, 1, 2), 0, 0, False)
(grad,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
assert grad.requires_grad, "the gradient has no grad_fn, and should depend on x"
