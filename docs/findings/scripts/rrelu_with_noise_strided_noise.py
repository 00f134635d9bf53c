"""A strided `noise` is written as if it were contiguous, over elements outside it."""

import torch

base = torch.zeros(3, 2)
torch.ops.aten.rrelu_with_noise(-torch.ones(3), base[:, 0], 0.25, 0.25, training=True)
want = torch.tensor([[0.25, 0.0]] * 3)
assert torch.equal(base, want), f"{base} should be {want}"
