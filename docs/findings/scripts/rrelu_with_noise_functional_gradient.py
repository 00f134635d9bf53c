"""The gradient uses the noise that was passed in, and not the noise that was drawn."""

import torch

torch.manual_seed(0)
x = torch.full((3,), -1.0, requires_grad=True)
y, _ = torch.ops.aten.rrelu_with_noise_functional(x, torch.zeros(3), training=True)
(got,) = torch.autograd.grad(y.sum(), x)
want = (y / x).detach()  # The slopes that the forward used.
assert torch.allclose(got, want), f"{got} should be {want}"
