"""The results of choose_qparams_optimized have the default dtype, and not the input's."""

import torch

x = torch.arange(4, dtype=torch.float32)
torch.set_default_dtype(torch.float64)
maximum, _ = torch.choose_qparams_optimized(x, 4, 10, 0.16, 4)
assert maximum.dtype == x.dtype, f"{maximum.dtype} should be {x.dtype}"
