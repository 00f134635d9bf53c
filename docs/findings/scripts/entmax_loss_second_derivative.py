"""The second derivative of entmax's losses is dropped."""

import torch
from entmax import sparsemax, sparsemax_loss
from torch.autograd.functional import hessian, jacobian

x = torch.tensor([[0.6, 0.9]])
got = hessian(lambda x: sparsemax_loss(x, torch.tensor([0])), x)
want = jacobian(sparsemax, x)  # The loss's gradient is sparsemax(x) - one_hot(target).
assert torch.allclose(got, want), f"{got} should be {want}"
