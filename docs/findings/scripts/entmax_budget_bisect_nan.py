"""The double backward of `budget_bisect` is NaN if every output is 0 or 1."""

import torch
from entmax import budget_bisect
from torch.autograd.functional import jacobian, jvp

x = torch.tensor([[-3.0, 3.0, 5.0]])
direction = torch.tensor([[1.0, 0.0, 0.0]])
_, got = jvp(budget_bisect, x, direction)  # This jvp differentiates the backward.
want = jacobian(budget_bisect, x)[:, :, 0, 0]
assert torch.allclose(got, want), f"{got} should be {want}"
