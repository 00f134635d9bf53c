"""im2col writes a transposed out= as if it were contiguous."""

import torch

torch.manual_seed(0)
x = torch.randn(1, 1, 2, 4)
want = torch.ops.aten.im2col(x, [2, 2], [1, 1], [0, 0], [1, 1])
got = torch.zeros(want.mT.shape).mT
torch.ops.aten.im2col(x, [2, 2], [1, 1], [0, 0], [1, 1], out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
