"""The second derivative of weight normalization treats the norm as a constant."""

import torch
from torch.autograd.functional import hessian

v = torch.tensor([[3.0, 4.0]])
g = torch.ones(1, 1)
# torch.nn.utils.parametrizations.weight_norm calls torch._weight_norm.
got = hessian(lambda v: torch._weight_norm(v, g)[0, 0], v)
want = hessian(lambda v: (g * v / v.norm())[0, 0], v)
assert torch.allclose(got, want), f"{got} should be {want}"
