"""_masked_softmax permutes its result for a transposed input."""

import torch

x = torch.arange(6.0).reshape(3, 2).T
mask = torch.tensor([[False, True, False], [False, False, True]])
got = torch._masked_softmax(x, mask, dim=1, mask_type=2)
want = x.masked_fill(mask, -torch.inf).softmax(1)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
