"""When a saved tensor hook makes its input contiguous, det's gradient comes out transposed."""

import torch

a = torch.tensor([[4.0, 1.0], [2.0, 3.0]], requires_grad=True).mT
with torch.autograd.graph.save_on_cpu(pin_memory=True):
    y = torch.linalg.det(a)
(got,) = torch.autograd.grad(y, a)
(want,) = torch.autograd.grad(torch.linalg.det(a), a)
assert torch.allclose(got, want), f"{got} should be {want}"
