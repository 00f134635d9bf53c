"""TorchScript's derivative of `std` is NaN for a constant input, where eager's is 0."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x = torch.tensor([1.0, 1.0], requires_grad=True)
traced = trace(lambda x: x.std() * 2 + 1, x, check_trace=False)
for _ in range(3):  # Only the first call, which is profiled, uses eager's derivatives.
    (got,) = torch.autograd.grad(traced(x), x)
(want,) = torch.autograd.grad(x.std() * 2 + 1, x)
assert torch.allclose(got, want), f"{got} should be {want}"
