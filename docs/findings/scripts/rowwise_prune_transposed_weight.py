"""_rowwise_prune reads a transposed weight as if it were contiguous."""

import torch

weight = torch.arange(6.0).reshape(2, 3).T
keep = torch.tensor([True, False, True])
got = torch._rowwise_prune(weight, keep, torch.long)[0]
want = weight[keep]
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
