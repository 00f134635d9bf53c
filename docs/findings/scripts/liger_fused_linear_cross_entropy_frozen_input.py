"""The weight gets no gradient unless the input requires one too, as when only a head is trained."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from liger_kernel.transformers.functional import liger_fused_linear_cross_entropy

x = torch.tensor([[1.0, 2.0]], requires_grad=False)
weight = torch.eye(2, requires_grad=True)
target = torch.tensor([0])
(want,) = torch.autograd.grad(torch.nn.functional.cross_entropy(x @ weight.t(), target), weight)
liger_fused_linear_cross_entropy(x, weight, target).backward()
got = weight.grad
assert got is not None and torch.allclose(got, want), f"{got} should be {want}"
