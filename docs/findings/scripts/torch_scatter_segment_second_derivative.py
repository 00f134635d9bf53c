"""The second derivative through `segment_csr` is dropped."""

import torch
from torch.autograd.functional import hessian
from torch_scatter import segment_csr

x = torch.tensor([1.0, 2.0])
one_segment = torch.tensor([0, 2])
got = hessian(lambda x: segment_csr(x, one_segment).square() + x.square().sum(), x)
want = hessian(lambda x: x.sum().square() + x.square().sum(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
