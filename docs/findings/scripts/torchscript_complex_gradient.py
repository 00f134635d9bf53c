"""TorchScript's derivatives never conjugate, so complex gradients change after the first call."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x = torch.tensor([1 - 1j], requires_grad=True)
traced = trace(lambda x: (x.tan() * 2).neg(), x, check_trace=False)
for _ in range(3):  # Only the first call, which is profiled, uses eager's derivatives.
    (got,) = torch.autograd.grad(traced(x).real, x)
(want,) = torch.autograd.grad((x.tan() * 2).neg().real, x)
assert torch.allclose(got, want), f"{got} should be {want}"
