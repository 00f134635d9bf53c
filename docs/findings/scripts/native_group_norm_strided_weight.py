"""native_group_norm reads a strided weight as if it were contiguous."""

import torch

x = torch.arange(4.0).reshape(1, 2, 2)
weight = torch.arange(4.0)[::2]
got = torch.native_group_norm(x, weight, None, 1, 2, 2, 1, 1e-5)[0]
want = torch.native_group_norm(x, weight.contiguous(), None, 1, 2, 2, 1, 1e-5)[0]
assert torch.allclose(got, want), f"{got} should be {want}"
