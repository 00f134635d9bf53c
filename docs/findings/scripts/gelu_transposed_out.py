"""gelu leaves a transposed out= unwritten."""

import torch
import torch.nn.functional as F

x = torch.arange(6.0).reshape(2, 3)
want = F.gelu(x)
got = torch.zeros(want.mT.shape).mT
F.gelu(x, out=got)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
