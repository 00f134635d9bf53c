"""The backward of `geglu` overwrites its saved inputs, so a second backward is wrong."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
import triton.language as tl
from liger_kernel.ops import geglu as kernels
from liger_kernel.transformers.functional import liger_geglu

kernels.tanh = lambda x: 2 / (1 + tl.exp(-2 * x)) - 1  # The interpreter has no libdevice.

a, b = torch.tensor([[1.0, 2.0]], requires_grad=True), torch.tensor([[3.0, 4.0]])
loss = liger_geglu(a, b).sum()
want = torch.autograd.grad(loss, a, retain_graph=True)[0].clone()
try:
    (got,) = torch.autograd.grad(loss, a)
except RuntimeError:  # If autograd knew of the write it would refuse, which would be a fix too.
    got = want
assert torch.allclose(got, want), f"{got} should be {want}"
