"""addbmm_ resizes a destination that only broadcasts to the result, and writes past its end."""

import contextlib

import torch

base = torch.zeros(4)
with contextlib.suppress(RuntimeError):  # addmm_ refuses such a call.
    base[:1].addbmm_(torch.ones(1, 2, 1), torch.ones(1, 1, 2))
assert not base[1:].any(), f"{base[1:]} is outside the view, and should still be zeros"
