"""On the lazy device, the gradient of an input that broadcasts keeps the broadcast shape."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.ones(3).to("lazy").requires_grad_()
mask = torch.zeros(2, 3, dtype=torch.bool).to("lazy")
(grad,) = torch.autograd.grad(x.masked_fill(mask, 0).sum(), x)
got, want = grad.cpu().tolist(), [2.0, 2.0, 2.0]
assert got == want, f"{got} should be {want}"
