"""Under non-reentrant checkpointing, the gradient of RReLU is read from uninitialized memory."""

import torch
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
torch.use_deterministic_algorithms(True)  # Fills uninitialized memory with NaN.
x = torch.full((4,), -1.0, requires_grad=True)
y = checkpoint(torch.nn.RReLU(), x, use_reentrant=False)
(got,) = torch.autograd.grad(y.sum(), x)
want = (y / x).detach()  # The slopes that the forward used.
assert torch.allclose(got, want), f"{got} should be {want}"
