"""CrossMapLRN2d's backward shifts the window of channels by one."""

import torch

x = torch.arange(1.0, 6.0).reshape(1, 5, 1, 1).requires_grad_()
y = torch.nn.CrossMapLRN2d(3, alpha=0.5)(x)
(grad,) = torch.autograd.grad(y[0, 0], x)
got = grad[0, 2].item()
assert got == 0, f"{got} should be 0, since channel 2 is outside the window of channel 0"
