"""`decompose`, which subclasses call on composites, upsamples differently from the kernel."""

import torch

op = torch.ops.aten.upsample_nearest2d.vec  # What F.interpolate calls.
x = torch.arange(9.0).reshape(1, 1, 3, 3)
got, want = op.decompose(x, None, [1.2, 1.2]), op(x, None, [1.2, 1.2])
assert torch.allclose(got, want), f"{got} should be {want}"
