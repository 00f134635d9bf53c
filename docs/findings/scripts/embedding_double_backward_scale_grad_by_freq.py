"""The derivative of embedding's backward ignores scale_grad_by_freq."""

import torch

weight = torch.ones(1, 1, requires_grad=True)
y = torch.nn.functional.embedding(torch.tensor([0, 0]), weight, scale_grad_by_freq=True)
grad_output = torch.ones(2, 1, requires_grad=True)
(grad,) = torch.autograd.grad(y, weight, grad_output, create_graph=True)

# grad is linear in grad_output, so its derivative along grad_output is grad itself.
(slope,) = torch.autograd.grad(grad, grad_output)
got, want = (slope * grad_output).sum().item(), grad.item()
assert got == want, f"{got} should be {want}"
