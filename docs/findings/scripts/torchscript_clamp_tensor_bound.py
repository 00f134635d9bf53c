"""TorchScript's derivative of `clamp` gives a tensor bound no gradient."""

import torch
from torch.jit._trace import trace  # torch.jit.trace, which 2.16 does not export.

x, low = torch.tensor([-1.0, 1.0]), torch.zeros(2, requires_grad=True)
traced = trace(lambda x, low: x.clamp(min=low) * 2 + low, (x, low), check_trace=False)
for _ in range(3):  # Only the first call, which is profiled, uses eager's derivatives.
    (got,) = torch.autograd.grad(traced(x, low).sum(), low)
(want,) = torch.autograd.grad((x.clamp(min=low) * 2 + low).sum(), low)
assert torch.allclose(got, want), f"{got} should be {want}"
