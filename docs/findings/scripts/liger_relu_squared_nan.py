"""`relu_squared` turns a NaN into 0."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_relu_squared

x = torch.tensor([[torch.nan, 1.0, 2.0, -1.0]])
got, want = liger_relu_squared(x), x.relu().square()
assert torch.allclose(got, want, equal_nan=True), f"{got} should be {want}"
