"""The third derivative of pdist is NaN, even for points that are far apart."""

import torch

x = torch.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
got, want = torch.pdist(x)[0], (x[0] - x[1]).square().sum().sqrt()
for _ in range(3):
    got = torch.autograd.grad(got, x, create_graph=True)[0][0, 0]
    want = torch.autograd.grad(want, x, create_graph=True)[0][0, 0]
assert torch.allclose(got, want), f"{got} should be {want}"
