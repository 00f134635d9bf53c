"""By default the backward of `rms_norm` overwrites its grad_output, which a residual shares."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
import triton.language as tl
from liger_kernel.ops import rms_norm as kernels
from liger_kernel.transformers.functional import liger_rms_norm
from torch.nn.functional import rms_norm

kernels.rsqrt = lambda x: 1 / tl.sqrt(x)  # The interpreter has no libdevice.

x, weight = torch.tensor([[1.0, 2.0]], requires_grad=True), torch.ones(2)
(want,) = torch.autograd.grad((rms_norm(x, [2], weight, 1e-6) + x).square().sum(), x)
(got,) = torch.autograd.grad((liger_rms_norm(x, weight, 1e-6) + x).square().sum(), x)
assert torch.allclose(got, want, atol=1e-4), f"{got} should be {want}"
