"""solve_triangular gives the negated solution in an out= that has the negative bit."""

import torch

a, b = torch.tensor([[2.0, 1.0], [0.0, 4.0]]), torch.ones(2, 2)
got = torch._neg_view(torch.zeros(2, 2))
torch.linalg.solve_triangular(a, b, upper=True, out=got)
want = torch.linalg.solve_triangular(a, b, upper=True)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
