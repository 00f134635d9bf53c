"""Antialiased upsampling writes a transposed out= as if it were contiguous."""

import torch

torch.manual_seed(0)
x = torch.randn(1, 1, 4, 4)
want = torch.ops.aten._upsample_bilinear2d_aa(x, [2, 3], False)
got = torch.zeros(want.mT.shape).mT
torch.ops.aten._upsample_bilinear2d_aa(x, [2, 3], False, out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
