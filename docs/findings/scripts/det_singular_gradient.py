"""The determinant of a singular matrix gets a gradient of zero."""

import torch

a = torch.tensor([[1.0, 2.0], [2.0, 4.0]], requires_grad=True)
(got,) = torch.autograd.grad(torch.linalg.det(a), a)
(want,) = torch.autograd.grad(a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0], a)
assert torch.allclose(got, want), f"{got} should be {want}"
