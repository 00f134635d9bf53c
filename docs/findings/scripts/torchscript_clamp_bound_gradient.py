"""TorchScript's derivative of `clamp` differs from eager's at the bounds."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x = torch.tensor([0.0, 0.5, 1.0], requires_grad=True)
traced = trace(lambda x: x.clamp(0, 1) * 2 + 1, x, check_trace=False)
for _ in range(3):  # Only the first call, which is profiled, uses eager's derivatives.
    (got,) = torch.autograd.grad(traced(x).sum(), x)
(want,) = torch.autograd.grad((x.clamp(0, 1) * 2 + 1).sum(), x)
assert torch.allclose(got, want), f"{got} should be {want}"
