"""The gradient of renorm with p=inf is NaN in complex64."""

import torch

x = torch.tensor([[1 + 2j, 3 + 1j]], dtype=torch.complex64, requires_grad=True)
(got,) = torch.autograd.grad(x.renorm(torch.inf, dim=0, maxnorm=1).real.sum(), x)
(want,) = torch.autograd.grad((x / x.abs().max()).real.sum(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
