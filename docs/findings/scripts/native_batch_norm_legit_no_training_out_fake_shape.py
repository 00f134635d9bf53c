"""With out=, batch norm in evaluation gives fake CPU tensors the saved statistics of CUDA."""

from contextlib import nullcontext

import torch
from torch._subclasses import FakeTensorMode

shapes = []
for mode in (FakeTensorMode(), nullcontext()):
    with mode:
        x, ones = torch.ones(2, 3), torch.ones(3)
        out = {name: torch.empty(0) for name in ("out0", "out1", "out2")}
        op = torch.ops.aten._native_batch_norm_legit_no_training
        shapes.append(op(x, ones, ones, ones, ones, 0.1, 1e-5, **out)[1].shape)
got, want = shapes
assert got == want, f"{got} should be {want}"
