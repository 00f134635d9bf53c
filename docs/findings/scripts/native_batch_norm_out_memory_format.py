"""Batch norm writes out= in its input's memory format, which permutes the result."""

import torch

torch.manual_seed(0)
x = torch.randn(2, 3, 2, 2).contiguous(memory_format=torch.channels_last)
args = (x, None, None, None, None, True, 0.1, 1e-5)
got = torch.zeros(2, 3, 2, 2)
torch.native_batch_norm(*args, out=(got, torch.empty(3), torch.empty(3)))
want = torch.native_batch_norm(*args)[0]
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
