"""median along an expanded dim reads the memory beyond its one element."""

import torch

x = torch.tensor([5.0, 1.0, 2.0, 3.0, 4.0])[:1].expand(5)
got = x.median(0).values
want = x.contiguous().median(0).values
assert torch.allclose(got, want), f"{got} should be {want}"
