"""Forward AD drops the imaginary part of the tangent of a real tensor to a complex power."""

import torch

x = torch.tensor([1.0, 3.0])
_, got = torch.func.jvp(lambda x: x**1j, (x,), (torch.ones_like(x),))
want = 1j * x ** (1j - 1)
assert torch.allclose(got, want, atol=1e-5), f"{got} should be {want}"
