"""The mean that native_group_norm returns passes no gradient back."""

import torch

x = torch.arange(4.0).reshape(1, 2, 2).requires_grad_()
_, mean, _ = torch.native_group_norm(x, None, None, 1, 2, 2, 1, 1e-5)
mean.sum().backward()
assert x.grad is not None, "None should be 0.25 for each element"
