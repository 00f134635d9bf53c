"""The second derivative of `entmax15` is NaN throughout if any probability is 0."""

import torch
from entmax import entmax15
from torch.autograd.functional import hessian

x = torch.tensor([-3.0, 0.6, 0.9])
got = hessian(lambda x: entmax15(x)[2], x)
want = hessian(lambda x: entmax15(x[1:])[1], x)  # The first class has probability 0.
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
