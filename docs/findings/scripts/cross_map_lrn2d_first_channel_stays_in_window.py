"""CrossMapLRN2d's forward never drops the first channel from its sliding window."""

import torch

x = torch.tensor([9.0, 1.0, 1.0, 1.0, 1.0]).reshape(1, 5, 1, 1)
got = torch.nn.CrossMapLRN2d(3, alpha=0.5)(x).flatten()
want = torch.nn.LocalResponseNorm(3, alpha=0.5)(x).flatten()
assert torch.allclose(got, want), f"{got} should be {want}"
