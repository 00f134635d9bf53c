"""When a scale factor leaves the size unchanged, the forward resamples and the backward copies."""

import torch

x = torch.tensor([[[0.0, 1.0, 2.0]]], requires_grad=True)
y = torch.nn.functional.interpolate(x, scale_factor=1.3, mode="nearest")
(got,) = torch.autograd.grad(y.sum(), x)
# Each element of x is its own index, so its gradient is how often it appears in y.
want = y.detach().flatten().long().bincount(minlength=3).float().view_as(x)
assert torch.allclose(got, want), f"{got} should be {want}"
