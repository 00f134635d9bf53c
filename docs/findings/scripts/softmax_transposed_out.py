"""_softmax writes a transposed out= as if it were contiguous."""

import torch

torch.manual_seed(0)
x = torch.randn(2, 3)
want = torch._softmax(x, 1, False)
got = torch.zeros(want.mT.shape).mT
torch._softmax(x, 1, False, out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
