"""choose_qparams_optimized reads a strided input as if it were contiguous."""

import torch

x = torch.arange(8.0)[::2]
got = torch.cat(torch.choose_qparams_optimized(x, 4, 8, 0.2, 4))
want = torch.cat(torch.choose_qparams_optimized(x.contiguous(), 4, 8, 0.2, 4))
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
