"""On the lazy device, instance norm never updates its running statistics."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.tensor([[[1.0, 3.0]]], device="lazy")
running_mean, running_var = torch.zeros(1, device="lazy"), torch.ones(1, device="lazy")
torch.nn.functional.instance_norm(x, running_mean, running_var, momentum=0.5)
torch._lazy.mark_step()
assert running_mean.item() == 1, f"{running_mean.item()} should be 1, half of the mean"
