"""For a subclass or under a dispatch mode, an empty input gets no second-order gradient."""

import torch
from torch.utils.flop_counter import FlopCounterMode

x = torch.ones(0, requires_grad=True)
grad_output = torch.ones((), requires_grad=True)
with FlopCounterMode(display=False):  # Any dispatch mode takes the path for subclasses.
    (grad,) = torch.autograd.grad(x.prod(), x, grad_output, create_graph=True)
    grad.sum().backward()
assert x.grad is not None, "None should be an empty tensor, as it is without the mode"
