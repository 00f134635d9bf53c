"""jacrev of cdist repeats the first row of the Jacobian in every row."""

import torch

torch.manual_seed(0)
x, y = torch.randn(2, 2), torch.randn(3, 2)
got = torch.func.jacrev(lambda x: torch.cdist(x, y))(x)
want = torch.autograd.functional.jacobian(lambda x: torch.cdist(x, y), x)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
