"""`scatter_mul` gives a factor that is zero no gradient."""

import torch
from torch_scatter import scatter_mul

x = torch.tensor([0.0, 3.0], requires_grad=True)
(got,) = torch.autograd.grad(scatter_mul(x, torch.tensor([0, 0])), x)
(want,) = torch.autograd.grad(x.prod(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
