"""A write to view_as_real's result after transposing it in place gives a transposed gradient."""

import torch

x = torch.ones(2, dtype=torch.complex64, requires_grad=True)
grad_output = torch.arange(4.0).reshape(2, 2)
y = torch.view_as_real(x.clone()).transpose_(0, 1).neg_()
(got,) = torch.autograd.grad(y, x, grad_output)
(want,) = torch.autograd.grad(-torch.view_as_real(x).T, x, grad_output)
assert torch.allclose(got, want), f"{got} should be {want}"
