"""`return_and_correct_aliasing` does not pass on the new sizes of an `out` that was resized."""

import torch
from torch.testing._internal.two_tensor import TwoTensor

out = TwoTensor(torch.empty(0), torch.empty(0))
torch.add(torch.ones(2), torch.ones(2), out=out)
got, want = out.shape, out.a.shape
assert got == want, f"{got} should be {want}"
