"""narrow_copy writes a transposed out= as if it were contiguous."""

import torch

x = torch.arange(9.0).reshape(3, 3)
want = torch.narrow_copy(x, 0, 0, 2)
got = torch.zeros(want.mT.shape).mT
torch.narrow_copy(x, 0, 0, 2, out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
