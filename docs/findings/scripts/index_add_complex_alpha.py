"""The gradient of `source` is multiplied by a complex alpha, and not by its conjugate."""

import torch

x = torch.zeros(1, dtype=torch.complex64)
source = torch.ones(1, dtype=torch.complex64, requires_grad=True)
alpha = 2j
(got,) = torch.autograd.grad(x.index_add(0, torch.tensor([0]), source, alpha=alpha).imag, source)
(want,) = torch.autograd.grad((x + alpha * source).imag, source)
assert torch.allclose(got, want), f"{got} should be {want}"
