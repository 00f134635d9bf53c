"""`jsd` is NaN if a probability is 0."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_jsd

p, q = torch.tensor([[0.0, 0.5, 0.5]]), torch.tensor([[0.2, 0.3, 0.5]])
got = liger_jsd(p.log(), q.log())
m = (p + q) / 2
want = (p.xlogy(p) + q.xlogy(q)).sum() / 2 - m.xlogy(m).sum()
assert torch.allclose(got, want, atol=1e-4), f"{got} should be {want}"
