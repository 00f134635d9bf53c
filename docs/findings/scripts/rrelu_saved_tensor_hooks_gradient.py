"""The noise is saved before it is drawn, so a hook that copies it gives a wrong gradient."""

import torch

torch.manual_seed(0)
torch.use_deterministic_algorithms(True)  # Fills uninitialized memory with NaN.
x = torch.full((4,), -1.0, requires_grad=True)
with torch.autograd.graph.save_on_cpu(pin_memory=True):
    y = torch.nn.functional.rrelu(x, training=True)
(got,) = torch.autograd.grad(y.sum(), x)
want = (y / x).detach()  # The slopes that the forward used.
assert torch.allclose(got, want), f"{got} should be {want}"
