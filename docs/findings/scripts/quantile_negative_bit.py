"""quantile ignores the negative bit of a contiguous input."""

import torch

x = torch._neg_view(torch.tensor([1.0, 2.0, 3.0, 4.0]))
got = x.quantile(0.25)
want = x.resolve_neg().quantile(0.25)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
