"""`pack_segments` reads `lengths` as if it were contiguous."""

import fbgemm_gpu  # noqa: F401
import torch

x = torch.tensor([1.0, 2.0, 3.0])
lengths = torch.tensor([1, 0, 2, 0])[::2]
got = torch.ops.fbgemm.pack_segments(x, lengths, 2)
want = torch.tensor([[1.0, 0.0], [2.0, 3.0]])
assert torch.allclose(got, want), f"{got} should be {want}"
