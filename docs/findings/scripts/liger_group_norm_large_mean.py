"""`group_norm` loses the variance to cancellation when the mean is large."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
import triton.language as tl
from liger_kernel.ops import group_norm as kernels
from liger_kernel.transformers.functional import liger_group_norm

kernels.rsqrt = lambda x: 1 / tl.sqrt(x)  # The interpreter has no libdevice.

torch.manual_seed(0)
x = torch.randn(2, 4, 32) + 1000
got = liger_group_norm(x, torch.ones(4), torch.zeros(4), num_channels=4, num_groups=2, eps=1e-5)
want = torch.nn.functional.group_norm(x, num_groups=2)
assert torch.allclose(got, want, atol=0.01), f"{got[0, 0, :4]} should be {want[0, 0, :4]}"
