"""_weight_norm_interface reads a transposed v as if it were contiguous."""

import torch

v = torch.arange(6.0).reshape(3, 2).T
g = torch.ones(2, 1)
got = torch._weight_norm_interface(v, g, 0)[0]
want = g * v / v.norm(dim=1, keepdim=True)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
