"""`MatMul8bitLt` returns uninitialized memory for an input with no columns."""

import torch
from bitsandbytes.autograd._functions import MatMul8bitLt

torch.use_deterministic_algorithms(True)  # Fills uninitialized memory with NaN.
x, weight = torch.ones(2, 0), torch.ones(3, 0)
got, want = MatMul8bitLt.apply(x, weight), x @ weight.t()
assert torch.allclose(got, want, atol=0.01), f"{got} should be {want}"
