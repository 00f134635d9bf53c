"""ihfftn leaves out= unwritten when it transforms exactly one dim."""

import torch

x = torch.arange(8.0).reshape(2, 4)
got = torch.zeros(2, 3, dtype=torch.complex64)
torch.fft.ihfftn(x, dim=[1], out=got)
want = torch.fft.ihfftn(x, dim=[1])
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
