"""triangular_solve's tangent depends on the triangle of A that the operator does not read."""

import torch

a, b = torch.tensor([[2.0, 1.0], [0.0, 4.0]]), torch.ones(2, 1)
tangent = torch.ones(2, 2)
_, got = torch.func.jvp(lambda a: torch.triangular_solve(b, a)[0], (a,), (tangent,))
_, want = torch.func.jvp(lambda a: torch.linalg.solve(a.triu(), b), (a,), (tangent,))
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
