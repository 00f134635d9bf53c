"""narrow_copy of the last element, by a start of -1, has a gradient of zero."""

import torch

x = torch.ones(4, requires_grad=True)
(got,) = torch.autograd.grad(x.narrow_copy(0, -1, 1).sum(), x)
(want,) = torch.autograd.grad(x.narrow(0, -1, 1).sum(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
