"""Batch norm's backward reads a strided weight as if it were contiguous."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(4, 3, requires_grad=True)
weight = torch.randn(6)[::2]
grad = torch.randn(4, 3)
(got,) = torch.autograd.grad(F.batch_norm(x, None, None, weight, training=True), x, grad)
(want,) = torch.autograd.grad(
    F.batch_norm(x, None, None, weight.contiguous(), training=True), x, grad
)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
