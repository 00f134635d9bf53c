"""avg_pool3d writes a transposed out= as if it were contiguous."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(1, 2, 4, 6)
want = F.avg_pool3d(x, 2)
got = torch.zeros(want.mT.shape).mT
F.avg_pool3d(x, 2, out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
