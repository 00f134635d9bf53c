"""In cumprod's double backward, an infinite gradient spreads NaN to a finite element."""

import torch
from torch.autograd.functional import vhp

x = torch.tensor([2.0, 3.0])
v = torch.tensor([torch.inf, 1.0])
_, got = vhp(lambda x: x.cumprod(0).sum(), x, v)
_, want = vhp(lambda x: x[0] + x[0] * x[1], x, v)
assert torch.allclose(got, want), f"{got} should be {want}"
