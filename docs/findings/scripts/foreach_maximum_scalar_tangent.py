"""Where the scalar wins, _foreach_maximum's tangent is the scalar and not zero."""

import torch

x, tangent = torch.tensor([1.0, 3.0]), torch.ones(2)
_, got = torch.func.jvp(lambda x: torch._foreach_maximum([x], 2.5)[0], (x,), (tangent,))
_, want = torch.func.jvp(lambda x: x.clamp_min(2.5), (x,), (tangent,))
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
