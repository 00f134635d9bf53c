"""On the lazy device, batch norm with no running statistics saves a float32 mean of float64."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.ones(2, 2, dtype=torch.float64, device="lazy")
mean = torch.native_batch_norm(x, None, None, None, None, True, 0.1, 1e-5)[1]
assert mean.dtype == x.dtype, f"{mean.dtype} should be {x.dtype}"
