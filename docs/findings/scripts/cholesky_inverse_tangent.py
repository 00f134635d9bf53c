"""Forward AD gives cholesky_inverse a wrong tangent."""

import torch

factor = torch.tensor([[2.0, 0.0], [1.0, 3.0]])
tangent = torch.ones(2, 2).tril()
_, got = torch.func.jvp(torch.cholesky_inverse, (factor,), (tangent,))
_, want = torch.func.jvp(lambda factor: (factor @ factor.T).inverse(), (factor,), (tangent,))
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
