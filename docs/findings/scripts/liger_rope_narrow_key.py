"""`rope` overwrites the memory after `k` if its heads are narrower than those of `q`."""

import contextlib
import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_rope

q = torch.ones(1, 1, 1, 8)
cos, sin = torch.zeros(1, 1, 8), torch.ones(1, 1, 8)
liger_rope(q.clone(), q.clone(), cos, sin)  # Equal head sizes are accepted.
k, after_k = torch.arange(8.0).reshape(1, 1, 1, 8).split(4, dim=-1)
want = after_k.clone()
with contextlib.suppress(AssertionError, RuntimeError, ValueError):  # Refusing k would be a fix.
    liger_rope(q, k, cos, sin)
assert torch.equal(after_k, want), f"the memory after k is {after_k}, and should still be {want}"
