"""`rope` overwrites a `q` that is a transposed [B, S, H, D], though it copies a contiguous one."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_rope

q = torch.ones(1, 2, 2, 2).transpose(1, 2)
cos, sin = torch.zeros(1, 2, 2), torch.ones(1, 2, 2)
want = q.clone()
liger_rope(q, q.clone(), cos, sin)
assert torch.equal(q, want), f"q is {q}, and should still be {want}"
