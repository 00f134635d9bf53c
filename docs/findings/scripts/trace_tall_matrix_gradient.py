"""The gradient of a tall matrix's trace goes on past the end of the diagonal."""

import torch

x = torch.ones(4, 2, requires_grad=True)
(got,) = torch.autograd.grad(x.trace(), x)
(want,) = torch.autograd.grad(x.diagonal().sum(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
