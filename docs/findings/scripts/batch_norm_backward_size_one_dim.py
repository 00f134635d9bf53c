"""Batch norm's gradient is wrong for a channels-last batch of one and a contiguous grad_output."""

import torch

torch.manual_seed(0)
image = torch.randn(4, 4, 3, requires_grad=True)  # Height, width, channels.
x = image.permute(2, 0, 1).unsqueeze(0)
grad = torch.randn(1, 3, 4, 4)
norm = torch.nn.BatchNorm2d(3)
(got,) = torch.autograd.grad(norm(x), x, grad)
(want,) = torch.autograd.grad(norm(x.contiguous()), x, grad)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
