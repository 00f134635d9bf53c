"""On the lazy device, std over a dim passes no gradient back."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.tensor([1.0, 2.0, 3.0]).to("lazy").requires_grad_()
x.std(0).backward()
assert x.grad is not None, "None should be [-0.5, 0, 0.5]"
