"""The gradient of a target that broadcasts is divided by the target's size."""

import torch

x = torch.arange(6.0).reshape(2, 3)
target = torch.ones(3, requires_grad=True)
(got,) = torch.autograd.grad(torch.ops.aten.mse_loss(x, target), target)
(want,) = torch.autograd.grad((x - target).square().mean(), target)
assert torch.allclose(got, want), f"{got} should be {want}"
