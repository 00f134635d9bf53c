"""On the lazy device, xlogy of a number and a tensor returns a CPU tensor."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.ones(2, device="lazy")
got = torch.xlogy(2, x).device
assert got == x.device, f"{got} should be {x.device}"
