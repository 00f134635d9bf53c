"""`x.data = y` leaves a wrapper subclass with its old inner tensors."""

import torch
from torch.testing._internal.two_tensor import TwoTensor

x = TwoTensor(torch.zeros(2), torch.zeros(2))
y = TwoTensor(torch.ones(2), torch.ones(2))
x.data = y
assert torch.equal(x.a, y.a), f"{x} should be {y}"
