"""With bool factors, a float32 result of addcmul has a float64 tangent."""

import torch

x = torch.ones(1)
mask = torch.tensor([True])
y, tangent = torch.func.jvp(lambda x: torch.addcmul(x, mask, mask, value=0.5), (x,), (x,))
assert tangent.dtype == y.dtype, f"{tangent.dtype} should be {y.dtype}"
