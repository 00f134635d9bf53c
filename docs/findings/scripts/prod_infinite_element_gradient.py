"""The gradient of prod by an infinite element is NaN, where it is the product of the others."""

import torch

x = torch.tensor([torch.inf, 2.0], requires_grad=True)
(got,) = torch.autograd.grad(x.prod(), x)
(want,) = torch.autograd.grad(x[0] * x[1], x)
assert torch.allclose(got, want), f"{got} should be {want}"
