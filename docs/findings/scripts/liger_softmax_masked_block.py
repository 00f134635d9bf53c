"""`softmax` is NaN on a row whose first 65,536 entries are -inf."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_softmax

x = torch.zeros(1, 65537)
x[0, :65536] = -torch.inf
got, want = liger_softmax(x), x.softmax(-1)
assert torch.allclose(got, want), f"{got} should be {want}"
