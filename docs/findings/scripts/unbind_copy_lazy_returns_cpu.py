"""On the lazy device, an operator that returns a list of tensors leaves them on the CPU."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.ones(2, 2, device="lazy")
got = torch.unbind_copy(x)[0].device
assert got == x.device, f"{got} should be {x.device}"
