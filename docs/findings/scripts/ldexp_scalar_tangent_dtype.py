"""For 0-d tensors, a float32 result of ldexp has a float64 tangent."""

import torch

x = torch.tensor(1.0)
exponent = torch.tensor(3.0)
y, tangent = torch.func.jvp(lambda x: torch.ldexp(x, exponent), (x,), (x,))
assert tangent.dtype == y.dtype, f"{tangent.dtype} should be {y.dtype}"
