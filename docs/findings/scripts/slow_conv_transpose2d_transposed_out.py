"""slow_conv_transpose2d writes a transposed out= as if it were contiguous."""

import torch

torch.manual_seed(0)
x, weight = torch.randn(1, 1, 2, 3), torch.randn(1, 1, 2, 2)
want = torch.ops.aten.slow_conv_transpose2d(x, weight, [2, 2])
got = torch.zeros(want.mT.shape).mT
torch.ops.aten.slow_conv_transpose2d(x, weight, [2, 2], out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
