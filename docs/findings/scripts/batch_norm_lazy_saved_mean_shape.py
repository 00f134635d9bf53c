"""On the lazy device, batch norm with no running statistics saves a mean of size 0."""

import torch
import torch._lazy.ts_backend

torch._lazy.ts_backend.init()
x = torch.ones(1, 2, 3, device="lazy")
mean = torch._batch_norm_impl_index(x, None, None, None, None, True, 0.1, 1e-5, False)[1]
assert mean.shape == (2,), f"{tuple(mean.shape)} should be (2,), one for each channel"
