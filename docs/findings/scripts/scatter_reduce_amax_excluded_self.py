"""With include_self=False, an element of self that equals the maximum halves src's gradient."""

import torch

x = torch.tensor([4.0])
src = torch.tensor([4.0, 2.0], requires_grad=True)
y = x.scatter_reduce(0, torch.tensor([0, 0]), src, "amax", include_self=False)
(got,) = torch.autograd.grad(y, src)
(want,) = torch.autograd.grad(src.amax(), src)
assert torch.allclose(got, want), f"{got} should be {want}"
