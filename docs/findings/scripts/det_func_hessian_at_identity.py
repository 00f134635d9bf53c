"""Under torch.func, the Hessian of det is NaN where singular values repeat."""

import torch
from torch.func import jacrev

a = torch.eye(2)
got = jacrev(jacrev(torch.linalg.det))(a)
want = jacrev(jacrev(lambda a: a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]))(a)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
