"""The input gets a gradient where it is overwritten, and none where it is kept."""

import torch

x = torch.ones(4, requires_grad=True)
src = torch.zeros(2)
(got,) = torch.autograd.grad(x.as_strided_scatter(src, (2,), (1,)).sum(), x)
(want,) = torch.autograd.grad(torch.cat([src, x[2:]]).sum(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
