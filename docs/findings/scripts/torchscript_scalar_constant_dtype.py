"""TorchScript treats a 0-dim float64 constant as a Python number in type promotion."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

constant = torch.tensor(1.0, dtype=torch.float64)
x = torch.tensor([1])
got, want = trace(lambda x: x + constant, x)(x).dtype, (x + constant).dtype
assert got == want, f"{got} should be {want}"
