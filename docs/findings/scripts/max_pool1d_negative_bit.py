"""max_pool1d ignores the negative bit of a contiguous input."""

import torch
import torch.nn.functional as F

x = torch._neg_view(torch.tensor([[1.0, 2.0, 3.0, 4.0]]))
got = F.max_pool1d(x, 2)
want = F.max_pool1d(x.resolve_neg(), 2)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
