"""The second derivative through sparse_coo_tensor's values is dropped."""

import torch
from torch.autograd.functional import hessian

indices = torch.tensor([[0, 1]])
values = torch.tensor([1.0, 2.0])
got = hessian(lambda v: torch.sparse_coo_tensor(indices, v, (2,)).to_dense().square().sum(), values)
want = hessian(lambda v: v.square().sum(), values)
assert torch.allclose(got, want), f"{got} should be {want}"
