"""The weight's gradient reads a strided input as if it were contiguous."""

import torch

x = torch.arange(9.0).reshape(1, 1, 3, 3).mT
weight = torch.ones(1, 1, 2, 2, requires_grad=True)
(got,) = torch.autograd.grad(torch.ops.aten.thnn_conv2d(x, weight, [2, 2]).sum(), weight)
(want,) = torch.autograd.grad(torch.nn.functional.conv2d(x, weight).sum(), weight)
assert torch.allclose(got, want), f"{got} should be {want}"
