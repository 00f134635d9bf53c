"""Autograd and torch.func give the gradient of a quantile to different ones of tied elements."""

import torch

x = torch.ones(4, requires_grad=True)
got = torch.func.grad(lambda x: x.quantile(1.0))(x)
(want,) = torch.autograd.grad(x.quantile(1.0), x)
assert torch.allclose(got, want), f"{got} should be {want}"
