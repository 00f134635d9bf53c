"""An in-place foreach operator is applied twice to a plain tensor listed beside a TwoTensor."""

import torch
from torch.testing._internal.two_tensor import TwoTensor

plain = torch.ones(1)
torch._foreach_neg_([TwoTensor(torch.ones(1), torch.ones(1)), plain])
want = -torch.ones(1)
assert torch.equal(plain, want), f"{plain} should be {want}"
